"""Reading, cleaning and splitting dialogues and labelled texts."""
