"""The web demo: a file for each tab."""
