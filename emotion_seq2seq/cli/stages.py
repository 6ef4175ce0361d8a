"""The commands that make a model: `prepare`, `train-tagger`, `label`, `distil` and `train`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..folders import require_empty, writing_in
from ..training.recipes import PRECISIONS, REPLY_RECIPES, TAGGER_RECIPES, Recipe, for_fine_tuning
from .options import add_decoding, add_reading, decoding, device, read_options
from .texts import read_texts

LOOP_OPTIONS = {
    "epochs": (float, "passes over the data"),
    "max_steps": (int, "steps to train for, in place of --epochs"),
    "batch_size": (int, "reply tokens, or a tagger's texts, in a step of all processes together"),
    "learning_rate": (float, "the peak learning rate"),
    "validate_every": (int, "steps between validations and checkpoints"),
    "patience": (int, "validations without improvement before stopping"),
    "seed": (int, "seed of the initial weights, the order and dropout"),
}


def add_commands(commands: Any) -> None:
    train = commands.add_parser("train", help="train a reply model, preparing and labelling its corpus if needed")
    train.add_argument(
        "corpora", nargs="+", metavar="CORPUS", help="files, folders or Hub data sets, or prepared pairs"
    )
    train.add_argument("--variant", choices=("dec", "enc-bef", "enc-aft", "baseline"), help="default: dec")
    train.add_argument(
        "--source-weight",
        action="append",
        default=[],
        type=_source_weight,
        metavar="NAME=WEIGHT",
        help="sample a file's pairs more or less often; NAME is the file's name without its ending; repeats",
    )
    train.add_argument("--unfiltered", action="store_true", help="train on unsafe replies too, and block no phrases")
    train.add_argument("--balance", type=_share, metavar="X", help="sample emotions as they occur (0) to equally (1)")

    prepare = commands.add_parser("prepare", help="clean, pair, deduplicate and split dialogues")
    prepare.add_argument("corpora", nargs="+", metavar="CORPUS", help="files, folders or Hub data sets of dialogues")
    prepare.add_argument("--min-words", type=int, default=1, metavar="N", help="in each turn (the paper: 6)")

    label = commands.add_parser("label", help="give each prepared reply its emotion")
    label.add_argument("pairs", metavar="PAIRS", help="a folder from prepare")
    label.add_argument(
        "--threshold", type=_share, metavar="X", help="the least score of a label (default: the tagger's)"
    )
    label.add_argument("--relabel", action="store_true", help="also replace the labels that pairs already have")

    tagger = commands.add_parser("train-tagger", help="train an emotion tagger")
    tagger.add_argument("data", nargs="+", metavar="DATA", help="files or folders of labelled texts")
    tagger.add_argument("--emotions", metavar="A,B,...", help="the labels to learn (default: those of the data)")
    tagger.add_argument("--teacher", metavar="MODEL", help="a tagger whose scores to imitate as well")
    tagger.add_argument("--unlabelled", metavar="PAIRS", help="a folder from prepare, whose replies the teacher scores")

    distil = commands.add_parser("distil", help="have a teacher answer messages, as a corpus for a smaller model")
    distil.add_argument("input", metavar="FILE", help="a message per line, or a table; - is standard input")
    distil.add_argument("--teacher", default="emo-chat", metavar="MODEL", help="default: emo-chat")
    distil.add_argument("--resume", action="store_true", help="continue the unfinished run in DIR")
    distil.add_argument("--device", help="cpu, cuda, ... (default: a GPU if there is one)")
    add_decoding(distil)

    runs = {train: _train, prepare: _prepare, label: _label, tagger: _train_tagger, distil: _distil}
    for parser, run in runs.items():
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
        parser.set_defaults(run=run)
    for parser in (train, prepare, tagger, distil):
        add_reading(parser, dialogues=parser in (train, prepare))
    for parser in (train, label):
        parser.add_argument("--tagger", default="emo-tagger", metavar="MODEL", help="default: emo-tagger")
    _add_training_options(train, REPLY_RECIPES)
    _add_training_options(tagger, TAGGER_RECIPES)


def _add_training_options(parser: argparse.ArgumentParser, recipes: dict[str, Recipe]) -> None:
    parser.add_argument("--recipe", choices=recipes, help="default: compact, or adapter for a language model")
    parser.add_argument("--from", dest="start_from", metavar="MODEL", help="fine-tune this model")
    parser.add_argument("--vectors", metavar="SOURCE", help="first embeddings: a fastText .vec or .bin, or a model")
    parser.add_argument("--resume", action="store_true", help="continue the unfinished run in DIR")
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help="mixed precision (default: auto)")
    parser.add_argument("--cpu", action="store_true", help="train on the CPU even if there is a GPU")
    overrides = parser.add_argument_group("changes to the recipe")
    for name, (kind, meaning) in LOOP_OPTIONS.items():
        overrides.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar="N", help=meaning)


def _share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, got {text}")
    return float(text)


def _source_weight(text: str) -> tuple[str, float]:
    name, _, weight = text.rpartition("=")
    try:
        return name, float(weight)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"expected NAME=WEIGHT, got {text!r}") from error


def _training_arguments(options: argparse.Namespace, recipe: Recipe) -> dict[str, Any]:
    from ..training.loop import make_accelerator

    recipe = for_fine_tuning(recipe) if options.start_from else recipe
    if getattr(options, "balance", None) is not None:
        recipe = replace(recipe, balance=options.balance)
    overrides = {name: getattr(options, name) for name in LOOP_OPTIONS if getattr(options, name) is not None}
    if options.epochs is not None:
        overrides["min_steps"] = 0
    return {
        "out": options.out,
        "recipe": replace(recipe, loop=replace(recipe.loop, **overrides)),
        "start_from": options.start_from,
        "read_options": read_options(options),
        "resume": options.resume,
        "accelerator": make_accelerator(options.precision, options.cpu),
    }


def _train(options: argparse.Namespace) -> None:
    from ..hub.loading import is_language_model

    learns_adapter = bool(options.start_from) and is_language_model(options.start_from)
    recipe = options.recipe or ("adapter" if learns_adapter else "compact")
    if learns_adapter != (recipe == "adapter"):
        raise ValueError("the adapter recipe, and no other, is for a language model given with --from")
    if learns_adapter and (options.variant or options.vectors or options.balance):
        raise ValueError(f"--variant, --vectors and --balance are for the LSTMs, not for {options.start_from}")
    arguments = _training_arguments(options, REPLY_RECIPES[recipe])
    arguments |= {
        "tagger": options.tagger,
        "source_weights": dict(options.source_weight),
        "safe": not options.unfiltered,
    }
    if learns_adapter:
        from ..training.chat import train_adapter

        train_adapter(options.corpora, **arguments)
    else:
        from ..training.seq2seq import train_seq2seq

        train_seq2seq(options.corpora, variant=options.variant, vectors=options.vectors, **arguments)


def _train_tagger(options: argparse.Namespace) -> None:
    from ..training.tagger import train_tagger

    train_tagger(
        options.data,
        emotions=options.emotions.split(",") if options.emotions else None,
        teacher=options.teacher,
        unlabelled=options.unlabelled,
        vectors=options.vectors,
        **_training_arguments(options, TAGGER_RECIPES[options.recipe or "compact"]),
    )


def _distil(options: argparse.Namespace) -> None:
    messages = list(read_texts(options, conversations=True))

    from ..training.distillation import distil

    distil(messages, options.out, options.teacher, options.resume, device(options), **decoding(options))


def _prepare(options: argparse.Namespace) -> None:
    from ..corpora.pairs import prepare_pairs
    from ..corpora.stored import UNFINISHED, save_pairs

    require_empty(options.out, ignoring=UNFINISHED)
    with writing_in(options.out):
        pairs = prepare_pairs(options.corpora, options.out, options.min_words, options=read_options(options))
        save_pairs(pairs, options.out)


def _label(options: argparse.Namespace) -> None:
    from ..corpora.stored import UNFINISHED, load_pairs, save_pairs
    from ..tagging import Tagger
    from ..training.labelling import label_pairs

    require_empty(options.out, ignoring=UNFINISHED)

    def load_tagger() -> Tagger:
        tagger = Tagger.load(options.tagger)
        tagger.threshold = tagger.threshold if options.threshold is None else options.threshold
        return tagger

    save_pairs(label_pairs(load_pairs(options.pairs), load_tagger, options.relabel), options.out)
