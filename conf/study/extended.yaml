# Past the paper's limits: more mechanisms, imputers and tasks, on repeated splits and masks.
search: trees  # every learner takes gaps, so `native` meets the imputers on equal terms
imputers: [mean_mode, native, knn, iterative, missforest, soft_impute, ppca, dae, gain]
repeats: 3
designs:
  simulated:
    datasets:
      [Australian, boston, parkinsons, segment, stock, zoo, breast_cancer, diabetes_binary,
       wine, iris, diabetes]  # the last three are multiclass and regression
    missingness: [mcar, mar, mar_strict, mar_nonlinear, mnar, mnar_hidden, label_driven, mcar_shift]
    percentages: [25]
  whole:
    datasets: ${..simulated.datasets}
    missingness: [none]
    imputers: [mean_mode]  # with no gap to fill, one imputer stands for all
