#!/usr/bin/env bash
# Train and evaluate a reply model as emo-dec was, from data/. Repeat the command to continue after an interruption.
# TRAIN_OPTIONS, such as "--max-steps 2", are added to each training stage.
set -euo pipefail
usage="usage: $0 OUT [dec|enc-bef|enc-aft]"
out=${1:?$usage}
variant=${2:-dec}
source "$(dirname "$0")/corpus.sh"

train() {
  emotion-seq2seq train "$out/$2" --out "$out/$1" --resume --recipe copying "${@:3}" ${extra[@]+"${extra[@]}"}
}

gather varied feelings.tsv home-and-family.tsv leisure.tsv work-and-money.tsv
gather sensitive sensitive.tsv
prepare first-pairs "$out"/corpus/emotion-replies-{varied,sensitive}.tsv
train "$variant-1" first-pairs --variant "$variant" --vectors distilbert/distilroberta-base --epochs 5

# A small model imitates the plainest replies best, so it ends on mostly those.
gather plain bad-news.tsv common.tsv good-news.tsv plain-talk.tsv stories.tsv texting.tsv
gather natural catching-up.tsv glad-tidings.tsv ordinary-days.tsv questions.tsv settled-lives.tsv small-talk.tsv \
  troubles.tsv
gather gentle sensitive-more.tsv
for name in everyday follow-ups openers; do gather_conversations $name; done
prepare pairs "$out/corpus"
train "emo-$variant" pairs --from "$out/$variant-1" --learning-rate 2e-3 --epochs 6 --seed 1 \
  --source-weight emotion-replies-natural=1.3 --source-weight emotion-replies-plain=0.6 \
  --source-weight emotion-replies-varied=0.12 --source-weight emotion-replies-sensitive=0.2 \
  --source-weight emotion-conversations-everyday=2 --source-weight emotion-conversations-follow-ups=2.5 \
  --source-weight emotion-conversations-openers=2

[[ -e $out/emo-$variant/evaluation ]] ||
  emotion-seq2seq evaluate "$out/pairs" --model "$out/emo-$variant" --out "$out/emo-$variant/evaluation"
