"""Publish emo-dec, emo-enc-bef, emo-enc-aft, emo-chat, emo-tagger and a Space under one namespace.

The token is HF_TOKEN, or that of `hf auth login`: on a command line, other users of the machine could read it.
"""

import argparse
import subprocess
from pathlib import Path

from huggingface_hub import HfApi

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.cli import main as command
from emotion_seq2seq.hub.names import resolve_model_name

VARIANTS = ("enc-bef", "enc-aft")
APACHE = ("--license", "apache-2.0")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("namespace", help="a user or an organisation")
    for variant in VARIANTS:
        parser.add_argument(f"--{variant}", dest=variant, type=Path, metavar="DIR", help="default: train it")
    parser.add_argument("--work", type=Path, default=Path("release"), help="where to train (default: release)")
    parser.add_argument("--public", action="store_true", help="default: private")
    parser.add_argument("--gradio", action="store_true", help="needs a paid plan (default: a static Space)")
    options = parser.parse_args(arguments)
    folders = {variant: getattr(options, variant) for variant in VARIANTS}
    try:
        HfApi().whoami()  # before hours of training
    except OSError as error:
        raise SystemExit(f"The Hub does not accept the token; set HF_TOKEN. ({error})") from error
    try:
        resolve_model_name("emo-chat")
    except OSError as error:
        raise SystemExit("emo-chat is not bundled; train it with scripts/train_chat.sh.") from error

    for variant in VARIANTS:
        if folders[variant] is None:
            script = Path(__file__).with_name("train_replies.sh")
            subprocess.run([script, options.work, variant], check=True)
            folders[variant] = options.work / f"emo-{variant}"
        if (found := getattr(load_pipeline(folders[variant]).model.config, "variant", "tagger")) != variant:
            parser.error(f"{folders[variant]} is {found}, not {variant}")
    space = f"{options.namespace}/emo-demo"
    uploads = {
        "emo-dec": ["emo-dec", *APACHE, "--demo", space],
        "emo-tagger": ["emo-tagger", "--demo", space],  # its licence follows from its data
        "emo-chat": ["emo-chat", *APACHE],
        **{f"emo-{variant}": [str(folder), *APACHE] for variant, folder in folders.items()},
        "emo-demo": ["emo-dec", *APACHE, "--gradio" if options.gradio else "--space"],
    }
    for name, (model, *details) in uploads.items():
        status = command(["publish", model, f"{options.namespace}/{name}", *details, *["--public"] * options.public])
        if status:
            raise SystemExit(status)


if __name__ == "__main__":
    main()
