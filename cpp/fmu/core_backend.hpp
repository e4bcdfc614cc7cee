// The Backend of fmu.h: the equations as the core's tapes, with the constants open as in the sources.
#pragma once

#include "equations/switches.hpp"
#include "resources.hpp"

/// No exception may reach the host.
template <class Work>
static int attempt(Reason* reason, const Work& work) try {
  work();
  return 1;
} catch (const std::exception& error) {
  return fail(reason, "%s", error.what());
}

struct Backend {
  explicit Backend(const std::filesystem::path& folder)
      : resources(folder),
        data(resources.model.ensemble().data),
        equations(data.process, hf::Constants::open),
        bands(resources.model.ensemble().band_shapes()) {
    const hf::Layout& layout = equations.layout;
    hf::Graph graph = equations.graph;
    const std::vector<hf::StateScale>& scales = data.structure.scales;
    const hf::Exprs roots = switch_indicators(graph, layout, scales, guard_states(graph, equations, scales));
    indicators = hf::Function(graph, layout, {}, roots, nullptr);
    frame.resize(indicators.frame_size());
    for (const hf::Member& member : data.members) {
      dynamics.emplace_back(equations, data.structure, member, hf::Extras{.rate_factors = true});
      frame.resize(std::max(frame.size(), dynamics.back().make_frame().size()));
    }
    frame[layout.one] = 1;
  }

  /// Gives `count` of the function's values, from `first` on.
  void evaluate(const hf::Function& function, const Setting& setting, const double* states, int first,
                int count, double* results) {
    const hf::Layout& layout = equations.layout;
    const int coefficients = layout.one - layout.parameters;
    std::copy_n(states, layout.states, frame.begin());
    frame[layout.time] = setting.time;
    for (int s = 0; const hf::Signal& signal : resources.model.ensemble().equations.signals)
      frame[signal.slot] = setting.inputs[s++];
    std::copy_n(setting.numbers, coefficients, frame.begin() + layout.parameters);
    std::copy_n(setting.numbers + coefficients, layout.size - layout.constants,
                frame.begin() + layout.constants);
    function.evaluate(frame.data(), data.members[setting.member].weights.data());
    for (int i = 0; i < count; ++i) results[i] = function.value(frame.data(), first + i);
  }

  const Resources resources;
  const hf::ModelData& data;
  const hf::Equations equations;
  const hf::TableLayout columns = table_layout(equations);
  std::vector<hf::Dynamics> dynamics;
  hf::Function indicators;
  hf::BandShapes bands;
  std::vector<double> frame;
};

static Backend* backend_open(const char* resources, Reason* reason) {
  Backend* backend = nullptr;
  attempt(reason, [&] { backend = new Backend(folder_of(resources)); });
  return backend;
}

static void backend_close(Backend* backend) { delete backend; }

static const Description* backend_description(const Backend* backend) {
  return &backend->resources.description;
}

static void backend_evaluate(Backend* b, Function function, Setting setting, const double* states,
                             double* results) {
  const hf::Dynamics& own = b->dynamics[setting.member];
  const auto whole = [&](const hf::Function& f) { b->evaluate(f, setting, states, 0, f.size(), results); };
  const auto part = [&](int first, int last) {
    b->evaluate(own.table, setting, states, first, last - first, results);
  };
  switch (function) {
    case BALANCES: return whole(own.balances);
    case OUTPUTS: return whole(own.outputs);
    case INDICATORS: return whole(b->indicators);
    case RATES: return part(b->columns.rates, b->columns.network_inputs);
    case NETWORK_INPUTS: return part(b->columns.network_inputs, b->columns.size);
  }
}

static void backend_fire(Backend* b, Setting setting, int event, double amount, const double* before,
                         double* states) {
  const hf::Layout& layout = b->equations.layout;
  b->frame[layout.amounts + event] = amount;
  std::copy_n(before, layout.samples - layout.before, b->frame.begin() + layout.before);
  b->evaluate(b->dynamics[setting.member].events[event], setting, states, 0, layout.states, states);
}

static void backend_initial(Backend* b, Setting setting, const double* samples, double* states) {
  const hf::Layout& layout = b->equations.layout;
  std::copy_n(samples, layout.amounts - layout.samples, b->frame.begin() + layout.samples);
  for (int j = 0; j < hf::length(b->equations.fitted_states); ++j)
    if (double& state = states[b->equations.fitted_states[j]]; std::isnan(state))
      state = b->data.members[setting.member].initial[j];
  for (int k = 0; k < hf::length(b->equations.initial); ++k)
    if (const int i = b->equations.initial[k].state; std::isnan(states[i]))
      b->evaluate(b->dynamics[setting.member].initial[k], setting, states, i, 1, &states[i]);
}

static int backend_in_domain(Backend* b, const double* states, const double* network_inputs) {
  return b->data.domain.contains({states, b->data.process.states.size()},
                                 {network_inputs, b->data.process.network.inputs.size()});
}

static double backend_noise_variance(Backend* b, int output, double value) {
  return b->bands.noise_variance(output, value);
}

static void backend_band(Backend* b, int output, double mean, double variance, double* low, double* high) {
  std::tie(*low, *high) = b->bands.around(output, mean, variance);
}
