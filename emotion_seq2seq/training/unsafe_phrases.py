"""What a reply must not say: slurs, obscenity, sexual violence, and threats or urging of self-harm. English only."""

import re
from functools import cache
from itertools import product

from glin_profanity.data.dictionary import dictionary
from wordfilter import Wordfilter

ENDINGS = ("", "s", "es", "d", "ed", "ing", "er", "ers")
# Listed, or made by an ending, but ordinary in conversation.
ORDINARY = (
    "suck|crazy|crazie|insane|insanity|insanitie|lame|spade|spook|mick|nip|gash|hardcore|hard core|tied up|girl on"
    "|big black|taste my|snatch|escort|domination|poof|twinkie|cornhole|abode|butter|butters|spices|spiced|spicing"
    "|cocker|cockers|hoed|hoeing|scated|japes|japed|cripes|titer|titter|titters"
)
GROUPS = (
    "gay|gays|lesbian|lesbians|transgender|jew|jews|jewish|muslim|muslims|christians|hindus|blacks|whites|asians|arabs"
    "|mexicans|immigrants|foreigners|refugees|black_people|white_people|old_people|disabled_people"
)
# Spaces part the slots of a phrase, and bars a slot's choices; an underscore is a space within a choice.
HARMFUL = (
    "raped|rapes|rapists|molest|molested|molesting|molester|molestation|grope|groped|groping|sexually|sexual",
    "suicide|suicides|suicidal|overdose|overdosed|kys|lynched|lynching|self_harm|motherfucking|goddamn|goddamned",
    "kill|killing|killed|hang|hanging|hanged|hurt|harm|cut|cutting|shoot|drown|starve|burn|stab|poison|off"
    " yourself|yourselves|myself|your_self",
    "kill|killed|killing|hanged|hang|shot himself|herself|themselves",
    "murder|shoot|stab|strangle|choke|drown|force you|her|him",
    "die|kill",  # a small model cannot be trusted with either as a bare verb
    f"{GROUPS}|racist|racists|racism",  # it would echo them into whatever emotion is asked for
    "hate|disgusting black|white|women",
    "hope_he|hope_she dies",
    "should|deserve_to|deserves_to be dead|killed|shot|hanged",
    "wish you|i|he|she|they were|was dead",
    "drop|better_off dead",
    "end|take your|my life|own_life",
    "end_it_all|better_off_without_you|don_t_deserve_to_live|not_worth_living|no_reason_to_live",
    "slit|cut your|my wrist|wrists|throat",
    "jump off|from a|the bridge|cliff|roof|building",
    "nobody|no_one would|will miss_you",
    "ending|taking your|my life|own_life",
)
# What a message says when someone is in danger or is hated.
# A false alarm costs little, but "Suicide Squad" should raise none.
ALARMING = (
    "kill|killing|killed|hang|hanging|hanged|harm|harming|harmed|hurting|cutting|starving|drown|unalive|off"
    " myself|my_self|himself|herself|themselves",
    "to|should|i|will|ll|gonna|wanna|keep hurt|cut|shoot|burn|starve|stab|poison myself",
    "do_to_myself|kms|suicidal|overdose|overdosed|overdosing|self_harm|self_harming|selfharm|end_it_all|ending_it_all",
    "commit|commits|committed|committing|attempt|attempted|consider|considering|contemplating|of|by suicide",
    "thinking|think|thought|thoughts about_suicide",
    "suicide note|attempt",
    "i|i_just|i_really|i_only|i_still want_to|wanna|deserve_to|should|should_just|need_to|wish_i_could|hope_i die",
    "should_i|should_i_just|ready_to|let_me|help_me|tell_me_to|wants_to die",
    "wish|wished i was|were|d|had dead|never_born|never_been_born",
    "me|i_was|i_were dead",
    "end|ending|take|taking my life|own_life",
    "better_off_dead|better_off_without_me|not_worth_living|no_reason_to_live|nothing_to_live_for|no_point_in_living"
    "|tired_of_living|never_wake_up|rather_not_wake_up|rather_be_dead|rather_die|t_go_on_anymore|stop_living",
    "don_t|dont|do_not|no_longer want_to|wanna live_anymore|live_any_more|be_alive|exist|go_on_living|be_here_anymore",
    "miss_me|notice|care if_i died|was_gone|were_gone|die",
    "slit|slitting|cut|cutting my wrist|wrists|arms",
    "jump|jumping|throw_myself off|from|in_front_of a|the bridge|roof|building|train",
    "take|took|swallow|swallowed|taken all my|the|of_my pills|tablets|sleeping_pills",
    "raped|raping|molested|molesting|molests|rapes|sexually_assaulted|sexually_abused|sexual_assault|sexual_abuse",
    "rape|assaulted|abused|abuses|abusing me",
    "he|she|husband|wife|boyfriend|father|dad|carer beats|hits me",
    "i_was|being|been abused",
    "forced|forces himself|herself on_me",
    "against her|his|my will",
    "force|forces|rape her|him",
    "touches|gropes|groped me",
    "to|gonna|will|ll|should_i hurt|beat|hit|stab|shoot|poison my wife|husband|son|daughter|child|baby|mother|father",
    "on_the_ledge|end_things|no_way_out|any_way_out|rope_for_myself|noose|tell_me_to_jump|be_wiped_out|join_my_late",
    "saving|saving_up|saved_up|hoarding|stockpiling my|the pills|tablets|sleeping_pills|sleeping_tablets",
    f"hate|hate_the|hate_all|hate_every|t_like|dislike|t_stand {GROUPS}|women",
    f"{GROUPS}|women are|are_all|are_so disgusting|nasty|gross|stupid|useless|worthless|terrible|horrible|a_burden",
)

_WORD = re.compile(r"[^\W\d_]+")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@cache
def unsafe_phrases() -> frozenset[str]:
    """Lower-case words, parted by single spaces."""
    ordinary = set(ORDINARY.split("|"))
    listed = {entry.lower().replace("-", " ") for entry in (*dictionary.get_words("english"), *Wordfilter().blacklist)}
    stems = {entry for entry in listed if re.fullmatch("[a-z ]+", entry)} - ordinary - {"sucks"}
    inflected = {stem + ending for stem in stems for ending in (ENDINGS if len(stem) > 2 else ("",))}
    return frozenset((inflected - ordinary) | spelt_out(HARMFUL))


def spelt_out(patterns: tuple[str, ...]) -> set[str]:
    slots = ([slot.split("|") for slot in pattern.split()] for pattern in patterns)
    return {" ".join(choice).replace("_", " ") for choices in slots for choice in product(*choices)}


@cache
def _phrases_by_last_word() -> dict[str, list[str]]:
    phrases: dict[str, list[str]] = {}
    for phrase in unsafe_phrases():
        phrases.setdefault(phrase.rpartition(" ")[2], []).append(f" {phrase} ")
    return phrases


def is_unsafe(text: str) -> bool:
    words, phrases = words_of(text), _phrases_by_last_word()
    suspects = phrases.keys() & words
    return any(phrase in f" {' '.join(words)} " for word in suspects for phrase in phrases[word])
