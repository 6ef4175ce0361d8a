#!/usr/bin/env bash
# Train and evaluate a reply model as emo-dec was. Repeat the command to continue after an interruption.
# docs/bundled-models.md describes DATA. TRAIN_OPTIONS, such as "--max-steps 2", are added to each training stage.
set -euo pipefail
usage="usage: $0 DATA OUT dec|enc-bef|enc-aft [TAGGER]"
data=${1:?$usage} out=${2:?$usage} variant=${3:?$usage} tagger=${4:-emo-tagger}
read -r -a extra <<< "${TRAIN_OPTIONS:-}"

stage() { [[ -e $out/$1 ]] || emotion-seq2seq "${@:2}" --out "$out/$1"; }
train() { emotion-seq2seq train "$out/$2" --out "$out/$1" --resume "${@:3}" ${extra[@]+"${extra[@]}"}; }
# Only those of the given weights whose corpus is there.
weigh() { for entry; do [[ ! -e $data/dialogues/${entry%=*}.parquet ]] || echo "--source-weight=$entry"; done; }
first=$(weigh self_dialogue=0.5 topical_chat=0.4 msctd=0.5 empatheticdialogues=1.5)
later=$(weigh self_dialogue=0.35 topical_chat=0.3 msctd=0.4 empatheticdialogues=1.5)

stage pairs prepare "$data/dialogues"
stage labelled label "$out/pairs" --tagger "$tagger"
train "$variant-1" labelled --variant "$variant" --vectors distilbert/distilroberta-base $first

# Faint labels are plentiful but blur the emotions, so each further stage keeps only clearer ones.
stage firm label "$out/pairs" --tagger "$tagger" --threshold 0.35
train "$variant-2" firm --from "$out/$variant-1" $later --balance 0.35 --learning-rate 1.2e-3 --max-steps 8000 --seed 1

[[ -e $out/care_pairs.jsonl ]] || python "$(dirname "$0")/care_pairs.py" "$out/pairs" "$out/care_pairs.jsonl"
stage pairs-with-care prepare "$data/dialogues" "$out/care_pairs.jsonl"
stage clear label "$out/pairs-with-care" --tagger "$tagger" --threshold 0.5
train "emo-$variant" clear --from "$out/$variant-2" $later --balance 0.6 --learning-rate 5e-4 --max-steps 700 --seed 2

stage "emo-$variant/evaluation" evaluate "$out/pairs" --model "$out/emo-$variant" --tagger "$tagger"
