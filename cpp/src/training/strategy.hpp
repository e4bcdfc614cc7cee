// Every constant of training, with its reason. A benchmark can replace any of them by name, through
// Settings::strategy; where a comment says "0: off", that switches the part off.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace hybridfit {

#define HYBRIDFIT_CONSTANT(name, usual) double name = constant(#name, usual)

class Strategy {
  double constant(const char* name, double usual);

  std::map<std::string, double> replaced_;
  std::vector<std::string> names_;

 public:
  Strategy() = default;
  /// Throws StudyError for a name that is no constant.
  explicit Strategy(std::map<std::string, double> replaced);

  // The default campaign. It depends on the problem alone, never on the machine.
  /// Iterations in all, times sqrt(weights * samples). An iteration costs about that product, so time grows
  /// with its root.
  HYBRIDFIT_CONSTANT(work, 3.2e5);
  /// Another member helps more than iterations beyond these.
  HYBRIDFIT_CONSTANT(iterations_per_boot, 45);
  /// Two members are the least that can disagree, and the eleventh changes little.
  HYBRIDFIT_CONSTANT(least_boots, 2);
  HYBRIDFIT_CONSTANT(most_boots, 10);
  /// Fewer do not settle, and a small network has converged by the most.
  HYBRIDFIT_CONSTANT(least_iterations, 30);
  HYBRIDFIT_CONSTANT(most_iterations, 120);
  HYBRIDFIT_CONSTANT(patience, 10);
  /// Between all boots: enough to calibrate the bands. Each run that a member does not train on makes it
  /// worse.
  HYBRIDFIT_CONSTANT(held_out_runs, 8);
  /// Of the runs, in each boot. The least is hardly missed, and lets the verdict on many runs rest on many.
  HYBRIDFIT_CONSTANT(least_held_out_share, 0.04);
  HYBRIDFIT_CONSTANT(most_held_out_share, 0.2);
  /// Of so few runs, none can be spared.
  HYBRIDFIT_CONSTANT(runs_too_few_to_hold_out, 3);
  /// Parameters alone are cheap to fit, and have more false minima than a network.
  HYBRIDFIT_CONSTANT(mechanistic_starts, 8);
  HYBRIDFIT_CONSTANT(mechanistic_iterations, 200);

  // The pilot, which fits constant rates.
  /// Two batches find the size of a rate as well as all runs do.
  HYBRIDFIT_CONSTANT(pilot_runs, 16);
  /// Fast kinetics turn the noise of the samples into huge slopes. Beyond this factor, a few percent of noise
  /// outweigh the slopes of the samples. They are then no guide to a network, unless its rates explain that
  /// share of the misfit, as uptake does in a balance of dissolved oxygen. 0 for the share: off.
  HYBRIDFIT_CONSTANT(largest_amplification, 30);
  HYBRIDFIT_CONSTANT(least_explained, 0.25);
  /// For each sample of an output: keeps a rate that nothing determines near 0.
  HYBRIDFIT_CONSTANT(pilot_decay, 1e-3);
  /// It stops sooner once an update gains less than this share.
  HYBRIDFIT_CONSTANT(pilot_iterations, 40);
  HYBRIDFIT_CONSTANT(pilot_gain, 0.01);
  /// Decades to either side of a parameter's start that are tried, as a start is often in another unit. 0:
  /// off.
  HYBRIDFIT_CONSTANT(scanned_decades, 8);

  // The first guess of a start.
  /// An input is left out of a boot whose runs give it this many times less variance than all runs do: they
  /// can only teach noise about it. 0: off.
  HYBRIDFIT_CONSTANT(idle_input_ratio, 100);
  /// Standardises a scaled input whose mean or spread is this far from 0 or 1, as damping and decay only work
  /// on weights of about size 1. 0: off.
  HYBRIDFIT_CONSTANT(input_size_limit, 3);
  /// Small first weights keep the units off their plateaus, and tiny last ones give about the pilot's rates.
  HYBRIDFIT_CONSTANT(first_layer_size, 0.3);
  HYBRIDFIT_CONSTANT(last_layer_size, 0.01);
  /// Of the logarithm of each parameter beside a network, from the fifth start on.
  HYBRIDFIT_CONSTANT(parameter_scatter, 1.5);
  /// Ever tamer guesses that are tried where a simulation blows up.
  HYBRIDFIT_CONSTANT(finite_attempts, 24);

  // Long records, which are fitted in segments first.
  /// A run is long if an output turns back this often, each time by this share of its range. 0 turns: off.
  HYBRIDFIT_CONSTANT(least_turns, 4);
  HYBRIDFIT_CONSTANT(swing_share, 0.1);
  /// From one turn to the next. The shortest segments have the fewest false minima, but a state that nobody
  /// measures needs time to show.
  HYBRIDFIT_CONSTANT(segments_per_swing, 16);
  HYBRIDFIT_CONSTANT(hidden_segments_per_swing, 2);
  /// At first, a segment begins this share of the way from the last one's end to its samples. Free segments
  /// would fit an unstable model as well as a stable one; the noise of the samples tells them apart. 0: off.
  HYBRIDFIT_CONSTANT(first_pull, 0.9);
  /// Of a gap that is as large as its state: at first, and at last for each sample and segment of a run.
  HYBRIDFIT_CONSTANT(first_gap_weight, 1000);
  HYBRIDFIT_CONSTANT(last_gap_weight, 1);
  /// The shares of the iterations before the gaps begin to close, unless updates gain less than `open_gain`,
  /// and while they do.
  HYBRIDFIT_CONSTANT(open_share, 0.3);
  HYBRIDFIT_CONSTANT(open_gain, 1e-3);
  HYBRIDFIT_CONSTANT(closing_share, 0.3);
  /// Updates on segments are cheap, so there are this many times more; and this many times more on the
  /// slopes.
  HYBRIDFIT_CONSTANT(long_iterations, 1.5);
  HYBRIDFIT_CONSTANT(long_slopes, 4);
  /// The most weight decay while the slopes or the first segments of a fully measured record are fitted.
  /// Their misfit is no noise, and the evidence would hold the network at a straight line.
  HYBRIDFIT_CONSTANT(long_decay, 0.002);
  /// Of one step, as a share of sigma: the errors of many steps add up to a shift in time.
  HYBRIDFIT_CONSTANT(long_tolerance, 1e-3);
  /// Of few long runs, each boot trains on this share. A stretch of the rest spans this many swings, or its
  /// neighbours would give it away.
  HYBRIDFIT_CONSTANT(stretch_ratio, 0.9);
  HYBRIDFIT_CONSTANT(stretch_swings, 1);
  /// Takes the place of `stuck_floor` there, as a long record shows a small error clearly.
  HYBRIDFIT_CONSTANT(stretch_floor, 0.03);
  /// A member is left out if, from other initial values and under shuffled inputs, it lies this many times
  /// further from the median than most do. 0: off.
  HYBRIDFIT_CONSTANT(stray_ratio, 2);

  // The search over the parameters of a model without a network.
  /// To either side of its start, where a parameter has no bound.
  HYBRIDFIT_CONSTANT(scouted_decades, 3);
  /// A few runs, and a long one up to so many turns, tell good guesses from bad ones.
  HYBRIDFIT_CONSTANT(scouted_runs, 4);
  HYBRIDFIT_CONSTANT(scouted_turns, 2);
  /// For each parameter: the updates of the eight rough fits, up to `iterations` in all. 0: off.
  HYBRIDFIT_CONSTANT(scout_rounds, 12);
  /// A rough fit takes coarse steps, and gives up a guess that needs this many more than its rows.
  HYBRIDFIT_CONSTANT(scout_tolerance, 0.01);
  HYBRIDFIT_CONSTANT(scout_steps, 300);
  /// A rough fit ends once so many updates have gained less than this share, or if so many times their gain
  /// would not make it the best.
  HYBRIDFIT_CONSTANT(scout_window, 4);
  HYBRIDFIT_CONSTANT(scout_gain, 0.01);
  HYBRIDFIT_CONSTANT(scout_hope, 5);
  /// The share of the rough fits that begin at a variant of the best. 0: off. In a variant, about this share
  /// of the parameters is drawn anew, and the logarithms of the others scatter by this much.
  HYBRIDFIT_CONSTANT(variant_share, 0.5);
  HYBRIDFIT_CONSTANT(redrawn_share, 0.3);
  HYBRIDFIT_CONSTANT(variant_scatter, 0.5);

  // The phases of a start.
  /// On the slopes of the samples, which need no integration and have few false minima. 0: off.
  HYBRIDFIT_CONSTANT(slope_updates, 10);
  /// The most of the first step that goes without fading, which would hide a wrong rate wherever a state is
  /// empty. 0: off.
  HYBRIDFIT_CONSTANT(unfaded_share, 0.6);
  /// The cost has settled after so many updates in a row that each gain less than this share.
  HYBRIDFIT_CONSTANT(settled_updates, 3);
  HYBRIDFIT_CONSTANT(settled_gain, 0.005);
  /// With few validation runs, a network that has hardly begun to fit often wins by luck. So in a first step
  /// of at least so many iterations, models compete once the cost has settled, or after this share of it. 0:
  /// off.
  HYBRIDFIT_CONSTANT(iterations_to_compete_late, 30);
  HYBRIDFIT_CONSTANT(late_share, 0.8);

  // The integration steps of training, which are the longest that will do.
  /// Of one step, as a share of sigma. Parameters alone can fit exact data exactly, so they need less.
  HYBRIDFIT_CONSTANT(network_tolerance, 0.01);
  HYBRIDFIT_CONSTANT(mechanistic_tolerance, 1e-4);
  /// A trial that needs this many steps more than its rows, or reaches this size, has diverged.
  HYBRIDFIT_CONSTANT(spare_steps, 20'000);
  HYBRIDFIT_CONSTANT(largest_state, 1e20);
  /// Updates between comparisons with a prediction's steps, each of which costs a few updates.
  HYBRIDFIT_CONSTANT(accuracy_interval, 24);
  /// The two must agree to this share of the misfit, so that exact data gives exact parameters; and in sigma,
  /// to between these. A network never fits better than the least.
  HYBRIDFIT_CONSTANT(misfit_share, 0.3);
  HYBRIDFIT_CONSTANT(least_gap, 0.002);
  HYBRIDFIT_CONSTANT(largest_gap, 0.01);

  // Weight decay, from the evidence.
  /// Weak enough for the first updates to shape the network.
  HYBRIDFIT_CONSTANT(first_decay, 0.02);
  /// For each update. Faster, and the large errors of the first updates would flatten the network for good.
  HYBRIDFIT_CONSTANT(decay_growth, 3);
  /// Of a layer's weights, before the data has a say.
  HYBRIDFIT_CONSTANT(usual_weight_variance, 0.3);
  /// The evidence assumes a converged fit. A network with more weights than this stops long before, while
  /// damping still hides how many the data decides, so its decay is raised in proportion. 0: off.
  HYBRIDFIT_CONSTANT(converging_weights, 128);
  /// Residuals that follow their neighbours are less evidence than their number. This caps the correlation.
  /// 0: off.
  HYBRIDFIT_CONSTANT(most_correlation, 0.5);
  /// Where the network explains plenty of data down to white noise, large output weights on gently curved
  /// units extrapolate best, so their decay falls by up to this factor. Elsewhere they let it run away. 0:
  /// off.
  HYBRIDFIT_CONSTANT(output_freedom, 9);

  // Learned noise, and the differences between runs.
  /// Until the predictions are a guide to the size of each sample, the noise has no relative part.
  HYBRIDFIT_CONSTANT(constant_noise_updates, 3);
  /// Residuals that follow their neighbours are the model's error, not noise. From the first correlation to
  /// the second, the samples go over to counting by their sigmas, lest the outputs that fit worst be given up
  /// as noisy.
  HYBRIDFIT_CONSTANT(white_correlation, 0.1);
  HYBRIDFIT_CONSTANT(misfit_correlation, 0.5);
  /// Such residuals are also less evidence that runs differ. This caps the correlation. 0: off.
  HYBRIDFIT_CONSTANT(most_dependent, 0.8);
  /// The share of gross errors that is expected before the data has a say. 0: off.
  HYBRIDFIT_CONSTANT(usual_outliers, 0.01);
  /// Updates on the runs in which all are alike. Later, the network would have begun to tell the runs apart
  /// by chance.
  HYBRIDFIT_CONSTANT(alike_updates, 16);
  /// The share of those that a network takes by plain least squares, lest it give up a sharp turn as noise.
  /// 0: off.
  HYBRIDFIT_CONSTANT(plain_share, 0.5);
  /// The evidence, as a logarithm, that first samples must show to count as exact, and that rates must show
  /// to count as differing where the first samples seem exact.
  HYBRIDFIT_CONSTANT(evidence_for_exact, 2);
  HYBRIDFIT_CONSTANT(evidence_for_rates_alone, 3);
  /// With more weights than this, that evidence is found with the weights frozen, which costs far less. It
  /// must then exceed the gain of so many more updates of the network.
  HYBRIDFIT_CONSTANT(weights_in_evidence, 200);
  HYBRIDFIT_CONSTANT(updates_ahead, 4);
  /// The spreads of the rates lean on their mean, as if so many more runs of that spread had been seen. 0:
  /// off.
  HYBRIDFIT_CONSTANT(pooled_runs, 1);
  /// A run that differs by more is another process, and the network must explain it.
  HYBRIDFIT_CONSTANT(largest_spread, 0.3);
  /// With learned noise, a start has converged once a few updates together gain less than this, in chi².
  HYBRIDFIT_CONSTANT(negligible_gain, 0.01);
  /// Likewise without a network, under any noise.
  HYBRIDFIT_CONSTANT(negligible_mechanistic_gain, 0.001);

  // Groups of runs.
  /// The spreads between groups before the data has a say: of the logarithm of a factor on a rate, of the
  /// bias of a hidden unit and of an output, and of a parameter, which the study has said to differ. 0: off.
  HYBRIDFIT_CONSTANT(group_factor_spread, 0.2);
  HYBRIDFIT_CONSTANT(group_unit_spread, 0.25);
  HYBRIDFIT_CONSTANT(group_output_spread, 0.1);
  HYBRIDFIT_CONSTANT(group_parameter_spread, 1);
  /// The spread of each kind leans on those, as if so many more groups had shown them; and that of each rate
  /// or bias on its kind's.
  HYBRIDFIT_CONSTANT(usual_groups, 10);
  HYBRIDFIT_CONSTANT(pooled_groups, 6);

  /// A network can fit a few runs by balancing them on a knife's edge, from which any other run falls off. So
  /// up to this many runs are trained with copies whose initial states differ by this share. 0: off.
  HYBRIDFIT_CONSTANT(runs_with_copies, 4);
  HYBRIDFIT_CONSTANT(copy_nudge, 0.01);

  /// A boot is left out if its training error is this many times the median boot's, and above the floor. 0:
  /// off.
  HYBRIDFIT_CONSTANT(stuck_ratio, 3);
  HYBRIDFIT_CONSTANT(stuck_floor, 0.1);
  /// Likewise if its validation error is this many times both of the median boot's errors, and above 1: it
  /// runs away. 0: off.
  HYBRIDFIT_CONSTANT(runaway_ratio, 10);

  // Bands.
  /// A quantile of fewer scores than this is noisy, so it leans on that of all outputs.
  HYBRIDFIT_CONSTANT(pooled_scores, 100);

  /// With learned noise, the share of the members' variance by which one of them may err more than their
  /// mean.
  HYBRIDFIT_CONSTANT(member_allowance, 1);
  /// On the prediction's standard deviation: where no whole run is held out to tell, and at most.
  HYBRIDFIT_CONSTANT(untested_model_factor, 1.5);
  HYBRIDFIT_CONSTANT(largest_model_factor, 5);

  // The domain.
  /// More points hardly move the clusters.
  HYBRIDFIT_CONSTANT(clustered_points, 2000);
  /// The share of the training points, and of those between two runs, that it must hold.
  HYBRIDFIT_CONSTANT(domain_share, 0.99);
  /// New runs lie further out than those that made the clusters: by 1 + this / runs in distance, within the
  /// limits.
  HYBRIDFIT_CONSTANT(margin_runs, 9);
  HYBRIDFIT_CONSTANT(least_margin, 1.2);
  HYBRIDFIT_CONSTANT(most_margin, 1.8);
  /// A state may leave its range in training by this many times that range.
  HYBRIDFIT_CONSTANT(state_margin, 1);
};

#undef HYBRIDFIT_CONSTANT

}  // namespace hybridfit
