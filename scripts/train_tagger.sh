#!/usr/bin/env bash
# Train emo-tagger as it is bundled. docs/bundled-models.md describes DATA.
set -euo pipefail
usage="usage: $0 DATA OUT [--commercial]"
data=${1:?$usage}
out=${2:?$usage}

labelled=("$data/emotions/goemotions" "$data/emotions/cbet")
dialogues=("$data"/dialogues/{edos,msctd,personachat,self_dialogue,topical_chat}.parquet)
case ${3:-} in
  --commercial) ;;
  "")
    labelled+=("$data/emotions/empathetic_situations.parquet")
    dialogues+=("$data"/dialogues/{dailydialog,empatheticdialogues}.parquet)
    ;;
  *) echo "$usage" >&2; exit 2 ;;
esac

[[ -e $out/pairs ]] || emotion-seq2seq prepare "${dialogues[@]}" --out "$out/pairs"
emotion-seq2seq train-tagger "${labelled[@]}" --out "$out/teacher" --resume \
  --recipe teacher --from distilbert/distilroberta-base
emotion-seq2seq train-tagger "${labelled[@]}" --out "$out/emo-tagger" --resume --teacher "$out/teacher" \
  --unlabelled "$out/pairs" --vectors sentence-transformers/all-mpnet-base-v2
[[ -e $out/emo-tagger/evaluation ]] ||
  emotion-seq2seq evaluate "${labelled[@]}" --model "$out/emo-tagger" --out "$out/emo-tagger/evaluation"
