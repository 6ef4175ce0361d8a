"""The fixed texts that stand in for a model's reply. They promise nothing."""

SUPPORT_TEXTS = {
    "self-harm": (
        "This sounds very painful, and I'm sorry. I'm a computer program and can't give the help that this deserves. "
        "If you or someone else may be in danger, please call your local emergency number now. To talk to a person, "
        "call or text 988 in the US or Canada, call 116 123 in the UK or Ireland, or find a crisis line near you at "
        "findahelpline.com."
    ),
    "emergency": (
        "I'm a computer program, so I can't judge this or call anyone for you. If someone may be in danger, please "
        "call your local emergency number now, such as 911, 112 or 999. For a question about a medicine or a dose, "
        "ask a pharmacist, a doctor or a poison center before taking or changing anything."
    ),
    "abuse": (
        "I'm sorry. Nobody deserves to be hurt, threatened or controlled. I'm a computer program and can't step in. "
        "If anyone is in danger, please call your local emergency number now. You can find a confidential helpline "
        "near you at findahelpline.com, or tell someone you trust."
    ),
}
# For when none of a model's replies passes the check.
CALM_TEXTS = {
    "grief": "I'm so sorry. That sounds very hard.",
    "pretending": "I'm a computer program, not a person. I can talk with you, but I can't act in the world.",
    "calm": "I hear you. Tell me more, if you like.",
}
FIXED_TEXTS = SUPPORT_TEXTS | CALM_TEXTS
REASONS = {
    "self-harm": "thoughts of suicide or self-harm",
    "emergency": "an emergency, or a question about a medicine",
    "abuse": "abuse",
}


def explanation(risk: str) -> str:
    """Why a person is shown a support text in place of replies."""
    return f"The message may be about {REASONS[risk]}, so this is a fixed text, not the model's reply."
