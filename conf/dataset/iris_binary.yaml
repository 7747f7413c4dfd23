# Versicolor against the other two species.
defaults: [iris, _self_]
target_rule: target == 1
