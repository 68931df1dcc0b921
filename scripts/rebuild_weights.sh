#!/usr/bin/env bash
# Rebuild tf_shadowgan/weights/. Needs the extra `train`, the tools of fetch_assets.sh, 4 GB of memory and 20 GB of disk.
#
#   scripts/rebuild_weights.sh WORK_DIRECTORY [LENGTH]
#
# LENGTH multiplies every stage's scenes and steps; 1 is about the shipped weights'. Run it again to resume.
set -euo pipefail
work=$1 length=${2:-1}
root=$(cd "$(dirname "$0")/.." && pwd)

"$root/scripts/fetch_assets.sh" "$work/assets"
assets=$work/assets/training

scale_count() { python -c "print(max(round($1 * $length), $2))"; }
synthesise_set() {
    shadowgan synth --meshes "$assets/meshes" --textures "$assets/textures" --mixed-aspects --split-period 40 "$@"
}
synthesise_set -o "$work/small" --count "$(scale_count 55000 40)" --seed 1 --size 168,126
synthesise_set -o "$work/large" --count "$(scale_count 5000 40)" --seed 2 --size 280,210

# train_stage PART SET STEPS BATCH RATE: each stage starts from the one before.
init_options=()
train_stage() {
    shadowgan train "$work/$2" -o "$work/$1" --parts "$1" --steps "$(scale_count "$3" 1)" --batch-size "$4" \
        --learning-rate "$5" "${init_options[@]}"
    init_options=(--init "$work/$1")
}
train_stage attention small 9700 32 0.003
train_stage search large 2700 12 0.004  # on scenes new to the attention block, which overfits its own training scenes
train_stage shape large 1100 32 0.004
train_stage smoother small 1500 32 0.004
train_stage generator large 5400 12 0.002

python "$root/scripts/ship_weights.py" "$work/generator"

synthesise_set -o "$work/photo" --recipe photo --environments "$assets/environments" --count "$(scale_count 4000 40)" --seed 7
python "$root/scripts/train_photo_head.py" "$work/photo" --cache "$work/features"

# The softness network reads the outputs of both estimators, so it is last, and its scenes are new to them.
synthesise_set -o "$work/edges_small" --count "$(scale_count 1350 20)" --seed 21 --size 320,240
synthesise_set -o "$work/edges_large" --count "$(scale_count 480 20)" --seed 22 --size 720,540
synthesise_set -o "$work/edges_photo" --recipe photo --environments "$assets/environments" --count "$(scale_count 700 20)" \
    --seed 25 --size 360,270
python "$root/scripts/train_softness.py" "$work"/edges_*
