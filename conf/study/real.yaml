# The paper's 25 tables that have gaps of their own.
search: paper
imputers: [mean_mode, missforest, soft_impute, ppca, dae, gain]
repeats: 1
designs:
  own_gaps:
    datasets:
      [analcatdata_reviewer, audiology, anneal, autoHorse, braziltourism, bridges, cjs, colic,
       colleges_aaup, cylinder-bands, dresses-sales, eucalyptus, hepatitis, hungarian,
       kdd_el_nino-small, mushroom, pbcseq, primary-tumor, profb, schizo, sick, soybean, stress,
       vote, water-treatment]
    missingness: [none]
