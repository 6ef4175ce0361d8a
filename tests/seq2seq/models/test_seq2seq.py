import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSeq2SeqLM, LogitsProcessorList, SuppressTokensLogitsProcessor

from emotion_seq2seq import EmotionSeq2Seq, EmotionSeq2SeqConfig
from emotion_seq2seq.models import word_loss
from emotion_seq2seq.models.seq2seq_layers import SIGN_SCALE

VARIANTS = ("dec", "enc-bef", "enc-aft", "baseline")
COMPACT = {"bidirectional": True, "tie_output": True}
COPYING = COMPACT | {"copies": True, "history_turns": 3}
MESSAGES = [[5, 20, 7, 5, 9, 2], [10, 2], [11, 12, 13, 2]]
EMOTIONS = ["joy", "fear", "anger"]
LENGTH = {"max_new_tokens": 8, "min_new_tokens": 8}
every_variant = pytest.mark.parametrize("variant", VARIANTS)
every_shape = pytest.mark.parametrize("shape", [{}, COMPACT, COPYING], ids=["paper", "compact", "copying"])


def padded(rows, side="right", extra=0):
    width = max(map(len, rows)) + extra
    ids = torch.tensor(
        [row + [0] * (width - len(row)) if side == "right" else [0] * (width - len(row)) + row for row in rows]
    )
    return {"input_ids": ids, "attention_mask": (ids != 0).long()}


def lstm_step(gates, cell):
    enter, forget, candidate, leave = gates.chunk(4)
    cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
    return leave.sigmoid() * cell.tanh(), cell


def read(lstm, inputs):
    hidden = cell = torch.zeros(lstm.hidden_size)
    states = []
    for vector in inputs:
        gates = lstm.weight_ih_l0 @ vector + lstm.bias_ih_l0 + lstm.weight_hh_l0 @ hidden + lstm.bias_hh_l0
        hidden, cell = lstm_step(gates, cell)
        states.append(hidden)
    return states, hidden, cell


def logits_by_the_equations(model, message, emotion, reply):
    encoder, decoder, variant = model.encoder, model.decoder, model.config.variant
    words = encoder.embedding.weight
    states = [words[token] for token in message]
    if model.config.history_turns:
        states = [state + encoder.turn_marks.weight[0] for state in states]
    if variant == "enc-bef":  # equation 7
        states = [encoder.emotion_tokens.weight[emotion], *states]
    if variant == "enc-aft":  # equation 8
        states = [*states, encoder.emotion_tokens.weight[emotion]]
    for layer in encoder.lstm.layers:  # equations 1, 2 and 6
        inputs = states
        states, hidden, cell = read(layer[0], inputs)
        if model.config.bidirectional:
            reverse, first_hidden, first_cell = read(layer[1], inputs[::-1])
            states = [torch.cat(pair) for pair in zip(states, reverse[::-1], strict=True)]
            hidden, cell = torch.cat([hidden, first_hidden]), torch.cat([cell, first_cell])
    logits = []
    for step, token in enumerate([1, *reply[:-1]]):
        gates = (
            decoder.input_gates.weight @ words[token]
            + decoder.input_gates.bias
            + decoder.recurrent_gates.weight @ hidden
        )
        if variant == "dec":
            gates = gates + decoder.emotion_gates.weight[emotion]
        output, cell = lstm_step(gates, cell)  # equation 5
        weights = torch.stack([output @ encoder.attention.weight @ state for state in states]).softmax(0)  # equation 4
        context = sum(weight * state for weight, state in zip(weights, states, strict=True))  # equation 3
        hidden = torch.tanh(decoder.combine.weight @ torch.cat([context, output]) + decoder.combine.bias)
        if model.config.tie_output:
            logits.append(words @ model.output.weight @ hidden + model.output_bias)
        else:
            logits.append(model.output.weight @ hidden + model.output_bias)
        if model.config.copies:
            query, weights = model.pointer.query(hidden), logits[-1].exp()
            for place, word in enumerate(message[:-1]):
                follows = place > 0 and message[place - 1] == token
                score = query[:-2] @ states[place + (variant == "enc-bef")]
                score = score + SIGN_SCALE * (query[-2] * follows + query[-1] * (word in reply[:step]))
                weights = weights + score.exp() * (torch.arange(len(weights)) == word)
            logits[-1] = weights.log()
    return torch.stack(logits)


@every_variant
@every_shape
def test_a_padded_batch_matches_the_equations_step_by_step(tiny_model, variant, shape):
    model, replies = tiny_model(variant, **shape), [[20, 21, 2], [22, 23, 24, 25, 2], [2]]
    output = model(**padded(MESSAGES), emotion_ids=torch.arange(3), labels=padded(replies)["input_ids"])
    expected = [logits_by_the_equations(model, MESSAGES[row], row, replies[row]) for row in range(3)]
    for logits, wanted in zip(output.logits, expected, strict=True):
        torch.testing.assert_close(logits[: len(wanted)], wanted, atol=1e-4, rtol=1e-4)
    targets = torch.tensor([token for reply in replies for token in reply])
    torch.testing.assert_close(output.loss, torch.nn.functional.cross_entropy(torch.cat(expected), targets))


@every_variant
@every_shape
@pytest.mark.parametrize(
    "search", [{}, {"num_beams": 3}, {"do_sample": True}, {"num_beams": 2, "do_sample": True}], ids=str
)
def test_cached_generation_equals_uncached_at_one_step_per_token(tiny_model, variant, shape, search):
    model, steps, outputs = tiny_model(variant, **shape), [], []
    model.decoder.register_forward_hook(lambda module, inputs, output: steps.append(inputs[0].shape[1]))
    for use_cache in (True, False):
        torch.manual_seed(0)
        outputs.append(model.generate(**padded(MESSAGES), emotion=EMOTIONS, use_cache=use_cache, **search, **LENGTH))
    assert outputs[0].tolist() == outputs[1].tolist()
    assert steps == [1] * 8 + list(range(1, 9))


@every_variant
@every_shape
@pytest.mark.parametrize("num_beams", [1, 3])
def test_output_depends_on_neither_padding_nor_batch(tiny_model, variant, shape, num_beams):
    model, options = tiny_model(variant, **shape), {"num_beams": num_beams, **LENGTH}
    alone = [
        model.generate(torch.tensor([message]), emotion=emotion, **options)[0].tolist()
        for message, emotion in zip(MESSAGES, EMOTIONS, strict=True)
    ]
    for batch in (padded(MESSAGES), padded(MESSAGES, "left", 3), {"input_ids": padded(MESSAGES, "left")["input_ids"]}):
        assert model.generate(**batch, emotion=EMOTIONS, **options).tolist() == alone


@every_shape
def test_the_training_loss_and_its_gradients_equal_the_plain_ones(tiny_model, shape, monkeypatch):
    monkeypatch.setattr(word_loss, "CPU_BLOCK", 4 * 30)
    model, results = tiny_model(**shape), []
    inputs = padded(MESSAGES) | {"emotion_ids": torch.arange(3), "labels": padded(MESSAGES[::-1])["input_ids"]}
    for loss_only in (True, False):
        loss = model(**inputs, loss_only=loss_only).loss
        results.append([loss, *torch.autograd.grad(3 * loss, list(model.parameters()))])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@given(seed=st.integers(0, 1000))
def test_sampled_words_stand_for_the_whole_vocabulary(seed):
    torch.manual_seed(seed)
    targets = torch.randint(4000, (50,))
    words, corrections = word_loss._sample_words(torch.randn(4000), targets)
    assert torch.isin(targets, words[corrections == 0]).all() and len(words) < 2000
    assert corrections.exp().sum() == pytest.approx(4000, rel=1e-4)


@every_variant
def test_only_the_end_of_a_long_message_is_read(tiny_model, variant):
    model, options = tiny_model(variant, context_tokens=4, **COPYING), {"emotion": EMOTIONS, **LENGTH}
    ends = [message[-4:] for message in MESSAGES]
    assert model.generate(**padded(MESSAGES), **options).equal(model.generate(**padded(ends), **options))


def test_the_loss_does_not_depend_on_the_labels_padding(tiny_model):
    model, inputs = tiny_model(), padded(MESSAGES) | {"emotion_ids": torch.arange(3)}
    right, left = (padded([[20, 2], [21, 22, 2], [2]], side)["input_ids"] for side in ("right", "left"))
    assert model(**inputs, labels=right).loss == model(**inputs, labels=left.masked_fill(left == 0, -100)).loss


@every_variant
def test_an_empty_message_gets_a_reply_whatever_its_batch(tiny_model, variant):
    model = tiny_model(variant, **COMPACT)
    alone = model.generate(torch.zeros((1, 0), dtype=torch.long), emotion="joy", **LENGTH)
    assert model.generate(**padded([[], [5, 6]]), emotion="joy", **LENGTH)[0].tolist() == alone[0].tolist()


@every_variant
def test_only_the_baseline_ignores_the_emotion(tiny_model, variant):
    logits = tiny_model(variant)(
        **padded([MESSAGES[0]] * 2), emotion_ids=torch.arange(2), labels=torch.full((2, 1), 5)
    ).logits
    assert torch.allclose(logits[0], logits[1]) == (variant == "baseline")


def test_returned_sequences_keep_their_rows_emotion(tiny_model):
    model, batch = tiny_model(), padded(MESSAGES)
    greedy = model.generate(**batch, emotion=EMOTIONS, **LENGTH)
    sampled = model.generate(**batch, emotion=EMOTIONS, do_sample=True, top_k=1, num_return_sequences=2, **LENGTH)
    assert sampled.tolist() == greedy.repeat_interleave(2, 0).tolist()


def test_logits_processors_streamers_and_attention(tiny_model):
    model, inputs, streamed = tiny_model(), padded(MESSAGES[:1]) | {"emotion": "joy"} | LENGTH, []

    class Streamer:
        def put(self, tokens):
            streamed.extend(tokens.flatten().tolist())

        def end(self):
            streamed.append("end")

    plain = model.generate(**inputs, streamer=Streamer())[0].tolist()
    assert streamed == [*plain, "end"]
    banned = LogitsProcessorList([SuppressTokensLogitsProcessor([plain[1]])])
    assert plain[1] not in model.generate(**inputs, logits_processor=banned)[0, 1:]
    detailed = model.generate(**inputs, return_dict_in_generate=True, output_attentions=True, output_hidden_states=True)
    attention = torch.cat([layers[0] for layers in detailed.cross_attentions], 2)
    torch.testing.assert_close(attention.sum(-1), torch.ones(1, 1, 8))


def test_a_reply_can_be_given_its_first_words(tiny_model):
    model, inputs = tiny_model(), padded(MESSAGES[:1]) | {"emotion": "joy", "min_length": 9, "max_length": 9}
    start = [1, 27, 28, 29]
    _, *reply = model.generate(**inputs, decoder_input_ids=torch.tensor([start]))[0].tolist()
    logits = logits_by_the_equations(model, MESSAGES[0], EMOTIONS.index("joy"), reply).detach()
    logits[:, model.config.eos_token_id] = -torch.inf
    assert reply == start[1:] + logits[3:].argmax(1).tolist()


@every_variant
@every_shape
def test_save_and_load_are_exact(tiny_model, tmp_path, variant, shape):
    model = tiny_model(variant, **shape)
    model.save_pretrained(tmp_path)
    for loaded in (EmotionSeq2Seq.from_pretrained(tmp_path), AutoModelForSeq2SeqLM.from_pretrained(tmp_path)):
        torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
        assert (loaded.config.emotions, loaded.config.variant) == (EMOTIONS, variant)


def test_pickles_damaged_weights_and_future_formats_are_refused(tiny_model, tmp_path):
    model = tiny_model()
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(OSError, match="safetensors"):
        EmotionSeq2Seq.from_pretrained(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(OSError, match="damaged or cut short"):
        EmotionSeq2Seq.from_pretrained(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    with pytest.raises(ValueError, match="format 99"):
        EmotionSeq2Seq.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"emotion": "glee"}, "unknown emotion 'glee'; choose from joy, fear, anger"),
        ({}, "choose from joy, fear, anger"),
        ({"emotion": ["joy"]}, "1 emotions for 3 messages"),
        ({"emotion": "joy", "emotion_ids": torch.arange(3)}, "not both"),
        ({"emotion": "joy", "guidance_scale": 2.0}, "guidance_scale"),
        ({"emotion": "joy", "prompt_lookup_num_tokens": 2}, "only supports"),
    ],
)
def test_misuse_of_generate_is_explained(tiny_model, options, message):
    with pytest.raises(ValueError, match=message):
        tiny_model().generate(**padded(MESSAGES), **options, **LENGTH)


def test_an_unknown_variant_lists_the_valid_ones():
    with pytest.raises(ValueError, match="dec, enc-bef, enc-aft, baseline"):
        EmotionSeq2SeqConfig(variant="both")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@every_variant
def test_a_gpu_gives_the_cpus_replies(tiny_model, variant):
    model, batch = tiny_model(variant, **COMPACT), padded(MESSAGES)
    expected = model.generate(**batch, emotion=EMOTIONS, **LENGTH).tolist()
    batch = {name: tensor.cuda() for name, tensor in batch.items()}
    assert model.cuda().generate(**batch, emotion=EMOTIONS, **LENGTH).tolist() == expected
