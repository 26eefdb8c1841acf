spread: 0.4
humidity: 0.1
wind: CALM
max_steps: 6
map: |
  #######
  #....*#
  #..@..E
  #.....#
  #######
