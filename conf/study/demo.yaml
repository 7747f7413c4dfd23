# Small offline tables and a small search: every part of the study in a few minutes.
search: quick
imputers: [mean_mode, missforest, soft_impute, ppca, dae, gain]
repeats: 1  # splits and masks of each table, with seeds counting up from `seed`
# A design is every combination of its datasets, missingness options, percentages and imputers.
designs:
  own_gaps:
    datasets: [clinic, clinic_random, clinic_sparse, clinic_small, clinic_tidy]
    missingness: [none]
  simulated:
    datasets: [breast_cancer, clinic_complete, diabetes_binary, iris_binary, wine_binary]
    missingness: [mcar, mar]
    percentages: [25]
  whole:
    datasets: ${..simulated.datasets}
    missingness: [none]
    imputers: [mean_mode]  # with no gap to fill, one imputer stands for all
