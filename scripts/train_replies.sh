#!/usr/bin/env bash
# Train and evaluate a reply model as emo-dec was, from data/. Repeat the command to continue after an interruption.
# TRAIN_OPTIONS, such as "--max-steps 2", are added to the training stage.
set -euo pipefail
usage="usage: $0 OUT [dec|enc-bef|enc-aft]"
out=${1:?$usage}
variant=${2:-dec}
data=$(dirname "$0")/../data
read -r -a extra <<< "${TRAIN_OPTIONS:-}"

if [[ ! -e $out/pairs ]]; then
  # One file of each kind, as a model's card credits its sources by their files' names.
  mkdir -p "$out/corpus"
  awk 'FNR > 1 || NR == 1' "$data"/replies/*.tsv > "$out/corpus/emotion-replies.tsv"
  cat "$data"/conversations/*.jsonl > "$out/corpus/emotion-conversations.jsonl"
  emotion-seq2seq prepare "$out/corpus" --out "$out/pairs"
fi
emotion-seq2seq train "$out/pairs" --out "$out/emo-$variant" --resume --recipe copying --variant "$variant" \
  --vectors distilbert/distilroberta-base --source-weight emotion-conversations=2 ${extra[@]+"${extra[@]}"}
[[ -e $out/emo-$variant/evaluation ]] ||
  emotion-seq2seq evaluate "$out/pairs" --model "$out/emo-$variant" --out "$out/emo-$variant/evaluation"
