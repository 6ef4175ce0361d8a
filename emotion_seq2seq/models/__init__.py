"""The models, registered with the Auto classes.

The other files here import only their siblings, torch and transformers, as the Hub copies remote code flat.
"""

from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

from .configuration_emotion import EmotionSeq2SeqConfig, EmotionTaggerConfig
from .modeling_emotion_seq2seq import EmotionSeq2Seq
from .modeling_emotion_tagger import EmotionTagger

__all__ = ["EmotionSeq2Seq", "EmotionSeq2SeqConfig", "EmotionTagger", "EmotionTaggerConfig"]

AutoConfig.register(EmotionSeq2SeqConfig.model_type, EmotionSeq2SeqConfig, exist_ok=True)
AutoConfig.register(EmotionTaggerConfig.model_type, EmotionTaggerConfig, exist_ok=True)
AutoModelForSeq2SeqLM.register(EmotionSeq2SeqConfig, EmotionSeq2Seq, exist_ok=True)
AutoModelForSequenceClassification.register(EmotionTaggerConfig, EmotionTagger, exist_ok=True)
