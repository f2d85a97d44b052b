[inputs: ["mix.exs", "workloads/**/*.ex"], line_length: 110]
