# The paper's question on longer tables with gaps of their own. `data.folder` supplies them.
search: large
imputers: [mean_mode, native, auto, missforest, ppca, dae, miceforest]
repeats: 1
designs:
  own_gaps:
    datasets:
      [adult, cces_vote, heloc, hmeq, hr_analytics, polish_bankruptcy, rain_australia, support2,
       nhanes_health,  # multiclass
       lending_club_rate, melbourne_housing, movies_rating]  # regression
    missingness: [none]
