# What the scripts that train on data/ share. They set `out` first.
data=$(dirname "${BASH_SOURCE[0]}")/../data
read -r -a extra <<< "${TRAIN_OPTIONS:-}"
mkdir -p "$out/corpus"

# A file for each kind of row, as sources are weighted, and credited in a card, by their files' names.
gather() { (cd "$data/replies" && awk 'FNR > 1 || NR == 1' "${@:2}") > "$out/corpus/emotion-replies-$1.tsv"; }
gather_conversations() { cp "$data/conversations/$1.jsonl" "$out/corpus/emotion-conversations-$1.jsonl"; }
prepare() { [[ -e $out/$1 ]] || emotion-seq2seq prepare "${@:2}" --out "$out/$1"; }
