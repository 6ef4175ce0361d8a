"""The risk screen, the check of replies, blocked phrases and support texts. They belong to no one model."""
