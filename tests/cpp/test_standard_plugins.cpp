#include "support.hpp"

BOOST_AUTO_TEST_CASE(a_default_study_trains_with_the_standard_plugins) {
  hf::Process process;
  process.network = {.inputs = {"y"}, .outputs = {"r"}};
  process.states = {{"y", "r"}};
  hf::Settings settings;
  settings.boots = 2;
  settings.starts = 1;
  settings.iterations = 30;
  const hf::Plugins plugins = hf::standard_plugins();
  const hf::Model model =
      hf::Trainer(process, {decay_run(1), decay_run(2), decay_run(4), decay_run(5)}, settings, plugins)
          .train(2);
  const hf::Prediction table = model.predict({decay_run(3), decay_run(50)}, plugins);
  BOOST_TEST(table.columns[0].values[5] == near(3 * std::exp(-1.5), 0.05));
  BOOST_TEST(table.in_domain[0]);
  BOOST_TEST(!table.in_domain[6]);
}

BOOST_AUTO_TEST_CASE(each_interpolator_has_its_integral) {
  const hf::Run run{
      .name = "A", .times = {0, 1, 3, 4}, .columns = {{"u", {2, 4, 1, 1}}, {"y", {0, 0, 0, 0}}}};
  hf::Run late = run;
  late.columns["u"][0] = NAN;
  const auto integral = [](const char* interpolation, const hf::Run& data) {
    hf::Process process;
    process.inputs = {{"u", interpolation}};
    process.states = {{"y", "u"}};
    return hf::simulate(process, {data}, {}, example::plugins()).columns[0].values.back();
  };
  BOOST_TEST(integral("Const", run) == near(2 + 8 + 1, 1e-9));
  BOOST_TEST(integral("Linear", run) == near(3 + 5 + 1, 1e-9));
  BOOST_TEST(integral("Eased", run) == near(3 + 5 + 1, 1e-9));
  BOOST_TEST(integral("Step", late) == near(0 + 8 + 1, 1e-9));
  BOOST_TEST(integral("Sum", late) == near(0 + 8 + 5, 1e-9));
}

BOOST_AUTO_TEST_CASE(the_z_score_divides_by_the_spread_unless_there_is_none) {
  const auto scaler = hf::standard_plugins().scalers.at("ZScore");
  BOOST_TEST(scaler->expression({-5, -1}) == "(x - -3) / 2");
  BOOST_TEST(scaler->expression({37, 37}) == "(x - 37) / 37");
  BOOST_TEST(scaler->expression({0}) == "(x - 0) / 1");
}

BOOST_AUTO_TEST_CASE(k_means_finds_sixteen_groups_and_never_more_than_there_are_points) {
  const auto clustering = hf::standard_plugins().clustering;
  std::vector<Numbers> points;
  for (int group = 0; group < 16; ++group)
    for (const double offset : {-0.01, 0.01}) points.push_back({group / 4 + offset, group % 4 - offset});
  const std::vector<hf::Cluster> clusters = clustering->cluster(points, 1);
  BOOST_TEST(clusters.size() == 16);
  for (const hf::Cluster& cluster : clusters) {
    for (const double place : cluster.centre) BOOST_TEST(place == near(std::round(place), 1e-12));
    BOOST_TEST(cluster.width == near(1, 1e-12));
  }
  BOOST_TEST(clustering->cluster({{1}, {1}, {4}}, 1).size() == 2);
  BOOST_TEST(clustering->cluster({{1}, {1}}, 1).at(0).width == 1);
}
