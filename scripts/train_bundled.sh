#!/usr/bin/env bash
# Train emo-tagger and emo-dec as they are bundled. docs/bundled-models.md describes DATA.
set -euo pipefail
usage="usage: $0 DATA OUT [--commercial]"
data=${1:?$usage} out=${2:?$usage}

labelled=("$data/emotions/goemotions" "$data/emotions/cbet")
case ${3:-} in
  --commercial)
    mkdir -p "$out/data/dialogues"
    cp "$data"/dialogues/{edos,msctd,personachat,self_dialogue,topical_chat}.parquet "$out/data/dialogues"
    data=$out/data
    ;;
  "") labelled+=("$data/emotions/empathetic_situations.parquet") ;;
  *) echo "$usage" >&2; exit 2 ;;
esac

[[ -e $out/pairs ]] || emotion-seq2seq prepare "$data/dialogues" --out "$out/pairs"
emotion-seq2seq train-tagger "${labelled[@]}" --out "$out/teacher" --resume \
  --recipe teacher --from distilbert/distilroberta-base
emotion-seq2seq train-tagger "${labelled[@]}" --out "$out/emo-tagger" --resume --teacher "$out/teacher" \
  --unlabelled "$out/pairs" --vectors sentence-transformers/all-mpnet-base-v2
[[ -e $out/emo-tagger/evaluation ]] ||
  emotion-seq2seq evaluate "${labelled[@]}" --model "$out/emo-tagger" --out "$out/emo-tagger/evaluation"
"$(dirname "$0")/train_replies.sh" "$data" "$out" dec "$out/emo-tagger"
