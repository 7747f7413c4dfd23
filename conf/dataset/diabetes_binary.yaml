# Progression above the median.
defaults: [diabetes, _self_]
target_rule: target > target.median()
task: binary
