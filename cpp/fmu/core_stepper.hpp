// The Stepper of fmu.h: a Simulator, so that Co-Simulation takes the very steps of `predict`.
#pragma once

#include "core_backend.hpp"
#include "hybridfit/simulator.hpp"

struct Stepper {
  const Description* model;
  hf::Simulator simulator;
};

/// Those of the values that are not NaN.
static hf::Simulator::Named by_name(const std::vector<std::string>& names, const double* values) {
  hf::Simulator::Named named;
  for (std::size_t i = 0; i < names.size(); ++i)
    if (!std::isnan(values[i])) named[names[i]] = values[i];
  return named;
}

static Stepper* stepper_start(Backend* backend, const Start* start, Reason* reason) {
  Stepper* stepper = nullptr;
  attempt(reason, [&] {
    const Description* description = backend_description(backend);
    const hf::Model& trained = backend->resources.model;
    hf::Simulator::Named values = by_name(hf::names_of(trained.process().parameters), start->numbers);
    values.merge(by_name(hf::names_of(trained.process().constants),
                         start->numbers + description->parameters + description->rates));
    hf::Simulator::Named states = by_name(trained.states(), start->states);
    states.merge(by_name(trained.outputs(), start->samples));
    hf::Simulator simulator =
        hf::Simulator::by_name(values.empty() ? trained : trained.with_values(values), start->time, states,
                               by_name(trained.inputs(), start->inputs));
    if (!description->has_bands) simulator.drop_uncertainty();
    stepper = new Stepper{description, std::move(simulator)};
  });
  return stepper;
}

static Stepper* stepper_copy(const Stepper* original, Reason* reason) {
  Stepper* stepper = nullptr;
  attempt(reason, [&] { stepper = new Stepper(*original); });
  return stepper;
}

static void stepper_free(Stepper* stepper) { delete stepper; }

static int stepper_set_inputs(Stepper* s, const double* inputs, const double* slopes, Reason* reason) {
  const std::size_t count = s->model->inputs;
  return attempt(reason, [&] { s->simulator.set_inputs({inputs, count}, {slopes, count}); });
}

static int stepper_fire(Stepper* s, int event, double amount, double volume, Reason* reason) {
  return attempt(reason, [&] {
    std::isnan(volume) ? s->simulator.fire(event, amount) : s->simulator.fire_into(event, amount, volume);
  });
}

static int stepper_advance(Stepper* s, double time, double* inputs, Reason* reason) {
  return attempt(reason, [&] {
    s->simulator.advance_to(time);
    s->simulator.inputs(hf::Results(inputs, s->model->inputs));
  });
}

static int stepper_results(Stepper* s, int with_bands, Results* results, Reason* reason) {
  const Description& model = *s->model;
  return attempt(reason, [&] {
    s->simulator.states(hf::Results(results->values, model.states));
    s->simulator.outputs(hf::Results(results->values + model.states, model.outputs));
    s->simulator.rates(hf::Results(results->values + model.states + model.outputs, model.rates));
    results->in_domain = s->simulator.in_domain();
    if (with_bands)
      s->simulator.bands(hf::Results(results->bands, model.outputs),
                         hf::Results(results->bands + model.outputs, model.outputs));
  });
}

static int stepper_diverged(const Stepper* s) {
  int count = 0;
  for (int member = 0; member < s->model->members; ++member) count += s->simulator.diverged(member);
  return count;
}
