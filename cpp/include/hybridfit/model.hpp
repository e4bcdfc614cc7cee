#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hybridfit/assessment.hpp"
#include "hybridfit/plugins.hpp"
#include "hybridfit/process.hpp"
#include "hybridfit/run.hpp"

namespace hybridfit {

/// The standard deviation of an output's samples is hypot(constant, relative * value). Where the output has a
/// sigma, it is `factor` times that, and the other two only describe it.
struct Noise {
  double constant = 0, relative = 0, factor = 1;
};

/// How the true initial values of a state scatter between runs.
struct InitialSpread {
  bool estimated = false;  ///< false where first samples are exact
  bool logarithmic = false;
  double typical = 0;
  double spread = 0;  ///< a standard deviation, of the logarithm or of the value
  /// With a single training run, its first sample. One run says nothing of how others begin, so `typical`
  /// stands for this sample alone.
  std::optional<double> only_sample;
};

/// What a member has learned about chance. It is empty after plain least squares.
struct Variation {
  std::vector<Noise> noise;  ///< of each output
  double outlier_share = 0;
  /// Standard deviations between runs: of each parameter's logarithm, and of each rate's.
  std::vector<double> parameters, rates;
  std::vector<InitialSpread> initial;  ///< of each state
  /// How uncertain the parameters and then the typical initial values are, row by row. Empty with a network,
  /// whose members show that by their disagreement.
  std::vector<double> covariance;
  long runs = 0;  ///< that all this was learned from
};

/// How one group of runs differs from a member's typical one.
struct GroupFit {
  std::string column{}, label{};
  long runs = 0;  ///< that the member was trained on
  /// Laid out as the member's own. Only the entries, and the rows, of this column's parameters count.
  std::vector<double> parameters{}, parameter_errors{}, covariance{};
  /// The rest is empty unless the network differs by this column. Each rate has a factor, or inside exp() a
  /// shift. `biases` are added to those of the first hidden layer, and then to those of the outputs.
  std::vector<double> factors{}, biases{};
  /// What that comes to for each rate, where the group's runs went: the factor that describes it best, and
  /// the root mean square of the change, as a share of that of the rate.
  std::vector<double> rates{}, gaps{};
};

/// The samples of a run from one time up to, but not at, another.
struct RunStretch {
  std::string run;
  double from = 0, to = 0;
};

/// The fitted numbers of one trained model.
struct Member {
  std::vector<std::string> scalers;  ///< an expression of `x` for each network input
  /// Layer by layer: the weights from each input to all units, then the biases of the units.
  std::vector<double> weights;
  std::vector<double> rate_offsets, rate_scales;  ///< rate = offset + scale * network output
  std::vector<double> parameters;
  std::vector<double> parameter_errors;  ///< standard errors; NaN where the data does not determine one
  std::vector<double> initial;  ///< for each state with `fit`: its value in a run with no first sample
  std::vector<std::string> unseen_runs;     ///< runs that it was validated on and not trained on
  std::vector<double> parameter_freedom{};  ///< the degrees of freedom of each standard error, or empty
  Variation variation{};
  std::vector<GroupFit> groups{};              ///< sorted by column and label
  std::vector<RunStretch> unseen_stretches{};  ///< of runs that it was otherwise trained on
};

enum class Status { determined, at_bound, undetermined };

struct Estimate {
  std::string name;
  double value = 0;
  double standard_error = 0;  ///< NaN where the data does not determine it
  double low = 0, high = 0;   ///< a 95 % interval for the typical run
  Status status = Status::determined;
};

/// A group of runs, by the members together.
struct Group {
  std::string column, label;
  long runs = 0;
  std::vector<Estimate> parameters{};  ///< those that differ by this column
  std::vector<double> rates{};         ///< as factors on the typical group's, if they differ by this column
};

struct Column {
  std::string name;
  std::vector<double> values;
};

/// A row for each distinct time of each run, from the run's start; one run after another.
struct Prediction {
  std::vector<std::size_t> rows;  ///< how many belong to each run
  std::vector<double> times;
  std::vector<Column> columns;  ///< states, outputs, terms, rates, then NAME_lo and NAME_hi
  std::vector<Column> network_inputs;
  std::vector<char> in_domain;  ///< empty if the model has no domain
  std::vector<std::string> warnings;
};

/// Called on the caller's thread about ten times a second with the work done. Throw to stop the work.
using Progress = std::function<void(long done)>;

struct Ensemble;

/// A trained ensemble. It never changes, so it is cheap to copy and safe to share between threads.
class Model {
 public:
  /// Both throw ModelError if the file is damaged or of a newer format.
  static Model load(const std::filesystem::path& file);
  static Model from_json(const std::string& text);
  std::string to_json() const;

  /// Names, in the order of the arrays that Evaluator and Simulator take and give.
  const std::vector<std::string>& states() const;
  /// The study's inputs, then `der(NAME)` for each slope that the equations use.
  const std::vector<std::string>& inputs() const;
  const std::vector<std::string>& outputs() const;
  const std::vector<std::string>& rates() const;
  const std::vector<std::string>& events() const;

  const Process& process() const;
  const std::vector<Member>& members() const;
  const std::vector<Estimate>& parameters() const;
  /// Of each output, for the members together. Empty after plain least squares.
  const std::vector<Noise>& noise() const;
  bool has_domain() const;
  /// The mean of each state and each input at the start of the training runs.
  const std::vector<double>& typical_states() const;
  const std::vector<double>& typical_inputs() const;

  /// Reads inputs, events and each run's starting row. Only the interpolators are needed.
  Prediction predict(const std::vector<Run>& runs, const Plugins& plugins, int threads = 0,
                     const Progress& progress = {}) const;

  /// The same, but each run by the members that did not train on it. Where there is none, its rows are NaN.
  Prediction predict_held_out(const std::vector<Run>& runs, const Plugins& plugins, int threads = 0) const;
  /// The same table, but each run's states and rates are estimated from all of its samples.
  Prediction forecast(const std::vector<Run>& runs, const Plugins& plugins, int threads = 0,
                      const Progress& progress = {}) const;
  /// Compares predictions with the runs' samples.
  Assessment assess(const std::vector<Run>& runs, const Plugins& plugins, int threads = 0) const;

  /// The same equations and domain with other members, its bands calibrated on the training runs.
  Model with_members(std::vector<Member> members, const std::vector<Run>& runs, const Plugins& plugins) const;
  /// The same model with other values of some constants and parameters. Throws DataError for another name,
  /// and for a value beyond its bounds.
  Model with_values(const std::map<std::string, double>& values) const;

  /// Those that training had. Predictions take each run's own. All else, such as a Simulator, is of the
  /// typical group, with bands as wide as the groups differ.
  std::vector<Group> groups() const;
  /// The model of one group alone. Throws DataError for a label that training did not have.
  Model for_group(const Labels& labels) const;

  explicit Model(std::shared_ptr<const Ensemble> ensemble) : ensemble_(std::move(ensemble)) {}
  const Ensemble& ensemble() const { return *ensemble_; }

 private:
  std::shared_ptr<const Ensemble> ensemble_;
};

}  // namespace hybridfit
