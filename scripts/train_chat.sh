#!/usr/bin/env bash
# Train emo-chat as it is bundled, from data/. Repeat the command to continue after an interruption.
# TRAIN_OPTIONS, such as "--max-steps 2", are added to the training.
set -euo pipefail
usage="usage: $0 OUT [BASE_MODEL]"
out=${1:?$usage}
base=${2:-HuggingFaceTB/SmolLM2-360M-Instruct}
source "$(dirname "$0")/corpus.sh"

gather natural glad-tidings.tsv ordinary-days.tsv questions.tsv troubles.tsv
gather gentle sensitive-more.tsv
gather_conversations everyday
gather_conversations answers
prepare pairs "$out/corpus"

# Half of many messages' replies teach more than all of a few messages'.
emotion-seq2seq train "$out/pairs" --out "$out/emo-chat" --resume --from "$base" --epochs 0.85 --validate-every 200 \
  --source-weight emotion-replies-natural=0.45 --source-weight emotion-replies-gentle=0.3 \
  --source-weight emotion-conversations-everyday=0.4 --source-weight emotion-conversations-answers=1.3 \
  ${extra[@]+"${extra[@]}"}
