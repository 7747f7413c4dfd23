# An example of a plug-in. It needs: pip install miceforest
label: MICE
estimator: {_target_: missfit.impute.mice_forest.MiceForest}
grid: {}
