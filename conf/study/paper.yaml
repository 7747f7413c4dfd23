# The whole paper: `real`, and the ten complete tables whole and with simulated gaps.
defaults: [real, _self_]
designs:
  simulated:
    datasets:
      [Australian, boston, churn, compas-two-years, image, page-blocks, parkinsons, segment,
       stock, zoo]
    missingness: [mcar, mar]
    percentages: [10, 25, 50]
  whole:
    datasets: ${..simulated.datasets}
    missingness: [none]
    imputers: [mean_mode]  # with no gap to fill, one imputer stands for all
