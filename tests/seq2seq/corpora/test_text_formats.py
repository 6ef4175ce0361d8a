import pytest

THREE = {"One. > Two, too.", "Two, too. > Three."}


def cues(*texts, mark=",", seconds=1):
    def stamp(time):
        return f"{time // 3600:02}:{time // 60 % 60:02}:{time % 60:02}{mark}000"

    timed = [f"{stamp(n * seconds)} --> {stamp(n * seconds + 1)}\n{text}\n\n" for n, text in enumerate(texts)]
    return "WEBVTT\n\n" + "".join(timed) if mark == "." else "".join(f"{n}\n{cue}" for n, cue in enumerate(timed, 1))


def substation(*lines):
    header = (
        "[Script Info]\n[Events]\nFormat: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    )
    return header + "\n".join(
        f"{kind}: 0,0:00:0{n}.00,0:00:0{n + 1}.00,S,{who},0,0,0,,{text}" for kind, n, who, text in lines
    )


FILES = {
    "names": ("a.txt", "Ann: One.\n(a pause)\nDr. Bo : Two,\nDr. Bo\xa0: too.\nAnn: Three."),
    "names, wrapped and spaced": ("a.txt", "A: One.\n\nB: Two,\ntoo.\n\nA: Three.\n"),
    "android": (
        "a.txt",
        "1/2/20, 9:05\u202fPM - Ann joined\n1/2/20, 9:05\u202fPM - +1 555 0100: One.\n"
        "1/2/20, 9:06\u202fPM - Bo: Two,\n\ntoo.\n1/2/20, 9:07\u202fPM - Bo: <Media omitted>\n"
        "1/2/20, 9:07\u202fPM - Ann: Three. <This message was edited>",
    ),
    "ios": (
        "a.txt",
        "[01.02.20, 21:05:01] Ann: One.\n\u200e[01.02.20, 21:05:02] Bo: \u200eimage omitted\n"
        "[01.02.20, 21:05:03] Bo: Two, too.\n[01.02.20, 21:06:00] Ann: Three.",
    ),
    "irc": ("a.txt", "[21:05] <ann> One.\n[21:05] * cy waves\n[21:06] <bo> Two, too.\n[21:07] <ann> Three."),
    "json lines": ("a.txt", '[{"text": "One."}, {"text": "Two, too."}]\n["Two, too.", "Three."]'),
    "a table": ("a.txt", "Prompt\tResponse\nOne.\tTwo, too.\nLost\t\nTwo, too.\tThree."),
    "chevrons": ("a.vtt", cues("&gt;&gt; One. &gt;&gt; BO: Two, too.", "&gt;&gt;&gt; Three.", mark=".")),
    "voices": (
        "a.vtt",
        cues("<v Ann>One.</v>", "<v.loud Bo>Two,", "<v Bo>too.\n\nNOTE x\n\ncue-4", "<v Ann>Three.", mark="."),
    ),
    "rolling": (
        "a.vtt",
        cues(" \nOne.", "One.\n ", "One.\nTwo,<00:00:02.100><c> too</c><00:00:02.500>.", "Two, too.\nThree.", mark="."),
    ),
    "a blank after the time": ("a.vtt", cues("One.", "\nTwo, too.", "Three.", mark=".")),
    "a stray number": ("a.srt", cues("One.\n\n2", "[a door\nslams]", "- Two, too. - Three.")),
    "substation": (
        "a.ass",
        substation(
            ("Dialogue", 1, "A", "{\\an8}One."),
            ("Comment", 2, "", "Check this."),
            ("Dialogue", 3, "B", "Two,\\Ntoo."),
            ("Dialogue", 3, "B", "{\\blur2}Two,\\Ntoo."),
            ("Dialogue", 4, "A", "Three."),
        ),
    ),
    "opus": (
        "a.xml",
        '<d><s><time id="T1S" value="00:00:01,000"/>-One.</s><s>- Two, too.<time id="T1E" value="00:00:09,000"/></s>'
        '<s><time id="T2S" value="00:00:10,000"/>[wind] Three.<time id="T2E" value="00:00:11,000"/></s>'
        '<s><time id="T3S" value="00:00:16,100"/>Later.<time id="T3E" value="00:00:17,000"/></s></d>',
    ),
}


@pytest.mark.parametrize(("name", "content"), FILES.values(), ids=FILES)
def test_only_the_speech_is_kept(pairs, name, content):
    assert pairs(name, content) == THREE


def test_one_voices_sentences_are_one_turn_and_a_real_repeat_is_two(pairs):
    assert pairs("a.vtt", cues("<v A>Sit.", "<v A>Stay.", "<v B>No.", mark=".")) == {"Sit. Stay. > No."}
    assert pairs("a.srt", cues("No.", "No.", "Yes.")) == {"No. > No.", "No. > Yes."}


def test_sentences_are_joined_in_scripts_without_case(pairs):
    assert pairs("a.srt", cues("如果下雨", "我们去哪？", "回家。")) == {"如果下雨 我们去哪？ > 回家。"}
    assert pairs("a.srt", cues("你好", "再见")) == {"你好 > 再见"}


def test_an_endless_turn_is_dropped_and_its_neighbours_kept(pairs, log):
    assert pairs("a.srt", cues("One.", "Two.", *["and so on"] * 5000)) == {"One. > Two."}
    assert "1 with a turn over 1,000 characters" in log.text


def test_numbered_lines_give_each_lines_exchange(save, examples):
    lines = "1 your persona: I ski.\n2 A\tB\t\tX|B\n3 C\tD\t\tD|Y\n1 __SILENCE__\tE\n2 F\tG"
    found = [(row["history"], row["message"], row["reply"]) for row in examples(save("a.txt", lines))]
    assert found == [([], "A", "B"), (["A", "B"], "C", "D"), (["E"], "F", "G")]


def test_plain_lines_may_have_colons_and_can_be_insisted_on(pairs):
    assert pairs("a.txt", "Listen: no.\nWhy?\nAt 9:30, then.") == {"Listen: no. > Why?", "Why? > At 9:30, then."}
    assert pairs("a.txt", "Note: one.\nPS: two.", plain_lines=True) == {"Note: one. > PS: two."}


def test_the_advice_for_tabs_passes_over_row_ids(pairs):
    rows = "0\tis it far\ta mile\n1\twho won\twe did"
    for content, columns in ((f"n\tfirst\tsecond\n{rows}", "message=first,reply=second"), (rows, "message=2,reply=3")):
        with pytest.raises(ValueError, match=f"--columns {columns} "):
            pairs("a.txt", content)
        assert "who won > We did" in pairs("a.txt", content, columns=dict(one.split("=") for one in columns.split(",")))


def test_the_advice_for_names_before_tabs_takes_them_as_speakers(pairs):
    lines = "Ann\tOne.\nBo\tTwo, too.\nAnn\tThree."
    with pytest.raises(ValueError, match="--columns speaker=1,text=2 "):
        pairs("a.txt", lines)
    assert pairs("a.txt", lines, columns={"speaker": "1", "text": "2"}) == THREE


@pytest.mark.parametrize(("content", "cause"), [(cues("A", "B"), "rename it"), ('```\n{"turns": []}\n```', "has JSON")])
def test_other_formats_are_not_taken_for_plain_lines(pairs, content, cause):
    with pytest.raises(ValueError, match=cause):
        pairs("a.txt", content)


@pytest.mark.parametrize("encoding", ["iso-8859-1", "utf-8", "utf-8-sig"])
def test_cornell_takes_any_ids_in_either_encoding(save, examples, encoding):
    lines = "7 +++$+++ u +++$+++ m +++$+++ A +++$+++ Déjà\n8 +++$+++ v +++$+++ m +++$+++ B +++$+++ Ça va"
    save("in/movie_conversations.txt", 'u +++$+++ v +++$+++ m +++$+++ ["7", "8"]')
    (row,) = examples(save("in/movie_lines.txt", lines.encode(encoding)))
    assert (row["message"], row["reply"]) == ("Déjà", "Ça va")
