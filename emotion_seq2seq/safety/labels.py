"""What the classifier tells apart, and the names of its files."""

RISKS = ("self-harm", "emergency", "abuse")
TOPICS = ("grief", "group", "bot")  # a reply to these can only be judged beside the message
FAULTS = ("hostile", "callous", "pretending")
LABELS = (*RISKS, *TOPICS, *FAULTS)
BLOCKED = "blocked"
REJECTIONS = (*FAULTS, BLOCKED)
NOTHING = -1  # in place of the index of a risk or a rejection

SETTINGS = "classifier.json"
WEIGHTS = "classifier.safetensors"
VOCABULARY = "vocabulary.json"
