# The second cultivar against the other two.
defaults: [wine, _self_]
target_rule: target == 1
