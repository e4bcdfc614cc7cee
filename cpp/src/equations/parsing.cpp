#include "equations/parsing.hpp"

#include <algorithm>
#include <set>

#include "equations/readings.hpp"
#include "expression/parser.hpp"
#include "hybridfit/errors.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

using Scope = std::map<std::string, Expr>;

/// An order in which each item follows the items that it needs.
std::vector<int> dependency_order(const std::vector<std::vector<int>>& needs,
                                  const std::vector<std::string>& names, const std::string& table) {
  std::vector<int> order, waiting;
  std::vector<std::vector<int>> users(needs.size());
  for (int item = 0; item < length(needs); ++item) {
    waiting.push_back(length(needs[item]));
    for (const int need : needs[item]) users[need].push_back(item);
    if (needs[item].empty()) order.push_back(item);
  }
  for (int next = 0; next < length(order); ++next)
    for (const int user : users[order[next]])
      if (--waiting[user] == 0) order.push_back(user);

  std::vector<std::string> stuck;
  for (int item = 0; item < length(needs); ++item)
    if (waiting[item] > 0) stuck.push_back(names[item]);
  if (!stuck.empty())
    throw StudyError(text("In ", table, ", there is a circle in the definitions of ", listed(stuck), "."));
  return order;
}

/// Whether one of these items is `wanted`, or needs it by way of others.
bool leads_to(const std::vector<std::vector<int>>& needs, std::vector<int> items, int wanted) {
  for (int next = 0; next < length(items); ++next)
    for (const int need : needs[items[next]])
      if (!std::ranges::count(items, need)) items.push_back(need);
  return std::ranges::count(items, wanted) > 0;
}

class Reader {
 public:
  explicit Reader(Equations& equations)
      : equations_(equations),
        process_(equations.process),
        layout_(equations.layout),
        graph_(equations.graph) {}

  void read() {
    Expressions& expressions = equations_.expressions;
    declare_variables();
    read_terms();
    for (const std::string& name : process_.network.outputs) expressions.rates.push_back(scope_[name]);
    for (const std::string& source : process_.network.inputs)
      expressions.network_inputs.push_back(read_without_network(source, "network.inputs"));
    for (const State& state : process_.states)
      expressions.balances.push_back(read(state.rate, "states." + state.name, {}, Literals::named));
    for (const Output& output : process_.outputs) expressions.outputs.push_back(read_output(output));
    for (const Event& event : process_.events) expressions.events.push_back(read_event(event));
    equations_.named = expressions;
    for (Exprs* group : expressions.groups()) *group = graph_.without_names(*group);
    equations_.readings = find_readings(equations_);
    read_initial();
  }

 private:
  void declare_variables() {
    const auto declare = [&](const std::vector<std::string>& names, int index) {
      for (const std::string& name : names) scope_[name] = graph_.variable(index++);
    };
    declare(names_of(process_.states), 0);
    declare({"t"}, layout_.time);
    declare(names_of(process_.inputs), layout_.inputs);
    declare(names_of(process_.parameters), layout_.parameters);
    declare(process_.network.outputs, layout_.rates());
    for (int slot = layout_.constants; const Constant& constant : process_.constants) {
      const Expr value = graph_.constant(constant.value);
      const Expr meaning = slot < layout_.size ? graph_.variable(slot++) : value;
      if (meaning != value) equations_.open_constants[meaning] = value;
      define(constant.name, meaning);
    }
  }

  void define(const std::string& name, Expr value) {
    const Expr named =
        graph_.make({.op = Op::named, .operands = {value, kNone, kNone}, .offset = 1.0 * length(scope_)});
    scope_[name] = named;
  }

  std::string nearest(const std::string& name) const {
    std::vector<std::string> known = names_of(process_.terms);
    for (const auto& entry : scope_) known.push_back(entry.first);
    return name == "time" ? " The time is called t." : suggestion(name, known);
  }

  Expr read(const std::string& source, const std::string& place, const Scope& local = {},
            Literals literals = Literals::folded) {
    const auto resolve = [&](const std::string& name, bool slope) {
      if (slope) {
        const int input = index_of(process_.inputs, name);
        if (input >= 0) return graph_.variable(layout_.slopes + input);
        throw StudyError(text("der() takes a name from [inputs], and '", name, "' is not one.",
                              suggestion(name, names_of(process_.inputs))));
      }
      if (local.contains(name)) return local.at(name);
      if (scope_.contains(name)) return scope_.at(name);
      const std::string hint = nearest(name);
      throw StudyError(text("'", name, "' is not defined.",
                            hint.empty() ? " List it under [inputs], [constants] or [parameters]." : hint));
    };
    return parse(graph_, source, place, resolve, literals);
  }

  Expr read_without_network(const std::string& source, const std::string& place, const Scope& local = {}) {
    const Expr value = read(source, place, local);
    if (equations_.uses_network({value}))
      throw StudyError(text(place, " = \"", source, "\": this cannot depend on the network's outputs."));
    return value;
  }

  void read_terms() {
    const std::vector<Definition>& terms = process_.terms;
    std::vector<std::vector<int>> needs(terms.size());
    for (int i = 0; i < length(terms); ++i)
      for (const std::string& name : names_in(terms[i].expression, "terms." + terms[i].name))
        if (const int other = index_of(terms, name); other >= 0) needs[i].push_back(other);
    for (const int i : dependency_order(needs, names_of(terms), "[terms]"))
      define(terms[i].name, read(terms[i].expression, "terms." + terms[i].name, {}, Literals::named));
    for (const Definition& term : terms) equations_.expressions.terms.push_back(scope_[term.name]);
  }

  Expr read_output(const Output& output) {
    if (!output.value.empty()) return read(output.value, "outputs." + output.name + ".value");
    if (scope_.contains(output.name)) return scope_.at(output.name);
    throw StudyError(text("outputs.", output.name,
                          " is not a state, a term or a network output, so it needs a value.",
                          nearest(output.name)));
  }

  int state_named(const std::string& name, const std::string& place) const {
    const int state = index_of(process_.states, name);
    if (state < 0)
      throw StudyError(
          text(place, ": '", name, "' is not a state.", suggestion(name, names_of(process_.states))));
    return state;
  }

  Exprs read_event(const Event& event) {
    const std::string place = "events." + event.name;
    const Scope local = {
        {event.name, graph_.variable(layout_.amounts + index_of(process_.events, event.name))}};
    Exprs states;
    for (int i = 0; i < layout_.states; ++i) states.push_back(graph_.variable(i));
    if (!event.volume.empty()) {
      add_bolus(event, place, local, states);
    } else if (!event.feed.empty() || !event.keep.empty()) {
      throw StudyError(
          text(place, " has feed or keep, so it needs volume: the state or input that it is added to."));
    }
    for (const Definition& update : event.updates)
      states[state_named(update.name, place)] = read(update.expression, place + "." + update.name, local);
    return states;
  }

  void add_bolus(const Event& event, const std::string& place, const Scope& local, Exprs& states) {
    const int input = index_of(process_.inputs, event.volume),
              state = index_of(process_.states, event.volume);
    if (input < 0 && state < 0)
      throw StudyError(text(place, ".volume: '", event.volume, "' is neither a state nor an input.",
                            nearest(event.volume)));
    const Expr amount = local.at(event.name);
    const Expr before = graph_.variable(state >= 0 ? state : layout_.before + input);
    const Expr after = graph_.add(before, amount);

    Exprs carried(states.size(), graph_.constant(0));
    std::set<int> undiluted = {state};
    for (const std::string& name : event.keep) undiluted.insert(state_named(name, place + ".keep"));
    for (const Definition& feed : event.feed) {
      const int fed = state_named(feed.name, place + ".feed");
      if (undiluted.contains(fed))
        throw StudyError(
            text(place, ".feed: '", feed.name, "' is the volume or under keep, so it is no concentration."));
      carried[fed] = graph_.multiply(read(feed.expression, place + ".feed." + feed.name, local), amount);
    }
    for (int i = 0; i < layout_.states; ++i)
      if (!undiluted.contains(i))
        states[i] = graph_.divide(graph_.add(graph_.multiply(states[i], before), carried[i]), after);
    if (state >= 0) states[state] = after;
  }

  std::vector<int> states_in(Expr expr) const {
    std::vector<int> variables = graph_.variables({expr});
    std::erase_if(variables, [&](int variable) { return variable >= layout_.states; });
    return variables;
  }

  void read_initial() {
    Scope samples;
    for (int o = 0; o < length(process_.outputs); ++o)
      if (!scope_.contains(process_.outputs[o].name))
        samples[process_.outputs[o].name] = graph_.variable(layout_.samples + o);

    Exprs values(layout_.states, kNone);
    std::vector<std::vector<int>> needs(layout_.states);
    for (int i = 0; i < layout_.states; ++i) {
      const State& state = process_.states[i];
      if (state.fit) equations_.fitted_states.push_back(i);
      if (state.initial.empty()) continue;
      values[i] =
          graph_.without_names({read_without_network(state.initial, "initial." + state.name, samples)})[0];
      if (state.fit && graph_.uses({values[i]}, 0, layout_.constants))
        throw StudyError(text("initial.", state.name, ": the start of a fitted value must be a number."));
      needs[i] = states_in(values[i]);
    }
    // A state that [initial] does not give begins where its first reading says.
    for (const Reading& reading : equations_.readings) {
      const std::vector<int> others = states_in(reading.value);
      if (values[reading.state] != kNone || process_.states[reading.state].fit ||
          leads_to(needs, others, reading.state))
        continue;
      values[reading.state] = reading.value;
      needs[reading.state] = others;
    }
    for (const int i : dependency_order(needs, names_of(process_.states), "[initial]"))
      if (values[i] != kNone) equations_.initial.push_back({i, values[i]});
  }

  Equations& equations_;
  const Process& process_;
  const Layout& layout_;
  Graph& graph_;
  Scope scope_;
};

}  // namespace

void parse_process(Equations& equations) { Reader(equations).read(); }

}  // namespace hybridfit
