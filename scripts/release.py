"""Publish emo-dec, emo-enc-bef, emo-enc-aft, emo-tagger and the demo's Space under one namespace.

The token is HF_TOKEN, or that of `hf auth login`: on a command line, other users of the machine could read it.
"""

import argparse
import subprocess
from pathlib import Path

from huggingface_hub import HfApi

from emotion_seq2seq import load_pipeline
from emotion_seq2seq.cli import main as command

VARIANTS = ("enc-bef", "enc-aft")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("namespace", help="a user or an organisation")
    for variant in VARIANTS:
        parser.add_argument(f"--{variant}", dest=variant, type=Path, metavar="DIR", help="default: train it")
    parser.add_argument("--work", type=Path, default=Path("release"), help="where to train (default: release)")
    parser.add_argument("--public", action="store_true", help="default: private")
    options = parser.parse_args(arguments)
    folders = {variant: getattr(options, variant) for variant in VARIANTS}
    try:
        HfApi().whoami()  # before hours of training
    except OSError as error:
        raise SystemExit(f"The Hub does not accept the token; set HF_TOKEN. ({error})") from error

    for variant in VARIANTS:
        if folders[variant] is None:
            script = Path(__file__).with_name("train_replies.sh")
            subprocess.run([script, options.work, variant], check=True)
            folders[variant] = options.work / f"emo-{variant}"
        if (found := getattr(load_pipeline(folders[variant]).model.config, "variant", "tagger")) != variant:
            parser.error(f"{folders[variant]} is {found}, not {variant}")
    models = {"emo-dec": "emo-dec", "emo-tagger": "emo-tagger"} | {
        f"emo-{name}": path for name, path in folders.items()
    }
    # The tagger's licence follows from its data.
    licences = {name: ["--license", "apache-2.0"] * (name != "emo-tagger") for name in models}
    uploads = [[str(model), f"{options.namespace}/{name}", *licences[name]] for name, model in models.items()]
    for upload in [*uploads, ["emo-dec", f"{options.namespace}/emo-demo", "--space"]]:
        if status := command(["publish", *upload, *["--public"] * options.public]):
            raise SystemExit(status)


if __name__ == "__main__":
    main()
