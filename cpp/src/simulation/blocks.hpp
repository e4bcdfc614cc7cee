// What a simulation is differentiated by.
//
// A block is a named set of unknowns that change one quantity. The blocks of a quantity act one after another
// on its value in a base member, and a quantity without a block is frozen at that value. So training,
// estimating one run and varying a recipe differ only in their lists of blocks.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "equations/dynamics.hpp"
#include "simulation/controls.hpp"
#include "solver/numbers.hpp"

namespace hybridfit {

using Vector = Eigen::VectorXd;

enum class Quantity { parameter, rate_factor, initial_state, control, bias };

/// Whether a block has one unknown, one for each group of runs, or one for each run.
enum class Level { shared, group, run };

/// How an unknown of about size 1 changes a value of any size. An unknown of 0 leaves it as it is.
struct Transform {
  bool logarithmic = false;  ///< value * exp(unknown), or else value + scale * unknown
  double scale = 1;
  double min = -kInfinity, max = kInfinity;  ///< of the value

  double apply(double value, double unknown) const;
  /// The unknown that takes one value to another.
  double unknown(double from, double to) const;
};

struct Block {
  std::string name;
  Quantity quantity = Quantity::parameter;
  int index = 0;  ///< of the parameter, rate, state or control, or among Equations::group_biases
  Level level = Level::shared;
  Transform transform{};
  double spread = kInfinity;     ///< of its prior, a normal distribution of the unknowns around 0
  std::vector<bool> left_out{};  ///< by run, unless empty: those that it does not act on
  int grouping = -1;             ///< where `per` asks for it, the index of its column

  bool acts_on(int run) const { return left_out.empty() || !left_out[run]; }
};

/// The numbers of eight runs, and how they move with the unknowns.
struct DecodedNumbers : Numbers {
  LaneBuffer controls;
  LaneBuffer slopes;  ///< for each block: d quantity / d unknown
};

/// The vector that an optimiser moves: the weights, the shared blocks, each group's blocks, then each run's.
class Unknowns {
 public:
  struct Options {
    bool weights = true;  ///< whether they are free
    int runs = 0;
    std::vector<int> groups{};      ///< of each run; empty without group blocks
    std::vector<double> initial{};  ///< by state: the value that its blocks start from
    std::vector<Control> controls{};
    /// By run, unless empty: whether the next is meant to begin where it ends, as the segments of a record
    /// are. The blocks of runs must then be those of all initial states, in their order, and linear from 0.
    std::vector<bool> continued{};
  };
  Unknowns(const Equations& equations, Member base, std::vector<Block> blocks, Options options);

  const Member& base() const { return base_; }
  const Options& options() const { return options_; }
  /// Sorted by level.
  const std::vector<Block>& blocks() const { return blocks_; }
  /// -1 if there is no such block.
  int find(Quantity quantity, int index, Level level) const;
  bool frees(Quantity quantity, int index, int run) const;
  bool has_groupings() const {
    return std::ranges::any_of(blocks_, [](const Block& block) { return block.grouping >= 0; });
  }
  /// What the dynamics must be compiled with.
  Extras extras() const;

  int weights() const { return weights_; }
  int blocks_at(Level level) const { return counts_[static_cast<int>(level)]; }
  int shared() const { return weights_ + blocks_at(Level::shared); }
  bool is_chain() const { return !options_.continued.empty(); }
  int groups() const { return groups_; }
  int size() const { return first_of_run(options_.runs); }
  int first_of_group(int group) const { return shared() + group * blocks_at(Level::group); }
  int first_of_run(int run) const { return first_of_group(groups_) + run * blocks_at(Level::run); }
  /// The index of the unknown by which a block acts on a run.
  int position(int block, int run = 0) const;
  /// The block of an unknown that is not a weight.
  int block_at(int position) const;

  /// The value that a block's quantity has without any block.
  double base_value(const Block& block) const;
  /// The quantity of a block in one run, after all its blocks. Run -1 is the typical one, which has the
  /// shared ones.
  double value(int block, const Vector& values, int run = -1) const;
  /// The bounds of a block's unknowns. Only a quantity's first block has any; later ones are clamped.
  std::pair<double, double> bounds(int block) const;
  /// 1 / spread², for each unknown; 0 for the weights.
  Vector precisions() const;
  /// The values of other unknowns, where those have the same blocks; else 0.
  Vector taken_from(const Unknowns& other, const Vector& values) const;

  /// For each state with `fit`: the mean over the runs in which it is free.
  std::vector<double> typical_initial(const Vector& values) const;
  /// All but `typical_initial`, for one run in each lane. The numbers refer to the weights inside `values`.
  void decode(const Vector& values, std::span<const int> runs, DecodedNumbers& numbers) const;
  /// Multiplies the initial values that blocks give in one lane, state by state.
  void scale_initial(const std::vector<double>& factors, int lane, DecodedNumbers& numbers) const;
  /// The member of the typical run.
  Member member(const Vector& values) const;

 private:
  const Equations* equations_;
  Member base_;
  std::vector<Block> blocks_;
  Options options_;
  std::vector<std::vector<int>> chains_;  ///< for each block: all blocks of its quantity
  int weights_ = 0, groups_ = 0;
  int counts_[3] = {};
};

}  // namespace hybridfit
