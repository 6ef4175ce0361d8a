#!/usr/bin/env bash
# Train emo-tagger and emo-dec as they are bundled. docs/bundled-models.md describes DATA.
set -euo pipefail
usage="usage: $0 DATA OUT [--commercial]"
data=${1:?$usage} out=${2:?$usage}

labelled=("$data/emotions/goemotions" "$data/emotions/cbet")
corpora=(edos msctd personachat self_dialogue topical_chat)
weights=(--source-weight self_dialogue=0.5 --source-weight topical_chat=0.4 --source-weight msctd=0.5)
case ${3:-} in
  --commercial) ;;
  "")
    labelled+=("$data/emotions/empathetic_situations.parquet")
    corpora=(dailydialog edos empatheticdialogues msctd personachat self_dialogue topical_chat)
    weights+=(--source-weight empatheticdialogues=1.5)
    ;;
  *) echo "$usage" >&2; exit 2 ;;
esac
dialogues=()
for name in "${corpora[@]}"; do dialogues+=("$data/dialogues/$name.parquet"); done

emotion-seq2seq prepare "${dialogues[@]}" --out "$out/pairs"
emotion-seq2seq train-tagger "${labelled[@]}" --out "$out/teacher" --recipe teacher --from distilbert/distilroberta-base
emotion-seq2seq train-tagger "${labelled[@]}" --out "$out/emo-tagger" --teacher "$out/teacher" \
  --unlabelled "$out/pairs" --vectors sentence-transformers/all-mpnet-base-v2
emotion-seq2seq label "$out/pairs" --out "$out/labelled" --tagger "$out/emo-tagger"
emotion-seq2seq train "$out/labelled" --out "$out/base" --vectors distilbert/distilroberta-base "${weights[@]}"
# Faint labels are plentiful but blur the emotions, so a short last stage keeps only the clear ones.
emotion-seq2seq label "$out/pairs" --out "$out/clear" --tagger "$out/emo-tagger" --threshold 0.55
emotion-seq2seq train "$out/clear" --out "$out/emo-dec" --from "$out/base" "${weights[@]}" \
  --balance 0.7 --learning-rate 5e-4 --max-steps 400
