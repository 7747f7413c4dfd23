# From the repository's root, `dvc repro reproduction/dvc.yaml` makes every part, and
# `dvc repro reproduction/dvc.yaml:part@paper` one. params.yaml, in this folder, defines them.
stages:
  part:
    foreach: ${parts}
    do:
      wdir: ..
      cmd: python -m reproduction.make ${key}
      params:
        - reproduction/params.yaml:
            - parts.${key}
      deps:
        - ${item.data.folder}
        - conf
        - constraints.txt
        - reproduction/make.py
        - src/missfit/arrays.py
        - src/missfit/atomic.py
        - src/missfit/errors.py
        - src/missfit/evaluate
        - src/missfit/impute
        - src/missfit/kernels.py
        - src/missfit/lanes.py
        - src/missfit/learn
        - src/missfit/long_work.py
        - src/missfit/missingness.py
        - src/missfit/model
        - src/missfit/networks
        - src/missfit/screening
        - src/missfit/search
        - src/missfit/select
        - src/missfit/study/analysis/meta_features.py
        - src/missfit/study/config
        - src/missfit/study/generated.py
        - src/missfit/study/run
        - src/missfit/tables
        - src/missfit/trees
      outs:
        - reproduction/${key}:
            cache: false
