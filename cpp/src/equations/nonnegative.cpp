#include "equations/nonnegative.hpp"

#include <algorithm>
#include <set>

#include "equations/switches.hpp"

namespace hybridfit {
namespace {

/// What is left of each guarded state's balance, once the factors that already fade are taken out.
using Remainders = std::map<int, Expr>;

/// Guards the expressions, whose terms and constants are still named.
class Guardian {
 public:
  Guardian(Graph& graph, const Equations& equations, Expressions named, const std::vector<StateScale>& scales)
      : graph_(graph),
        layout_(equations.layout),
        open_constants_(equations.open_constants),
        scales_(scales),
        guarded_(std::move(named)),
        next_variable_(layout_.rates() + length(guarded_.rates)) {
    for (int state = 0; state < length(scales); ++state)
      if (scales[state].guard != Guard::none) remainders_[state] = guarded_.balances[state];
  }

  Guarded guard() {
    fade_network_rates();
    std::erase_if(remainders_,
                  [&](const auto& entry) { return !is_declared(entry.first) && !uses_network(entry.first); });
    while (fade_a_known_rate() || fade_a_number()) {
    }
    fade_remainders();
    for (Exprs* group : guarded_.groups()) *group = with_safe_roots(graph_.without_names(*group));
    return {guarded_, held_};
  }

 private:
  bool is_declared(int state) const { return scales_[state].guard == Guard::declared; }
  bool uses_network(int state) const { return graph_.uses({written_[state]}, layout_.rates(), INT_MAX); }
  /// The network's outputs, or the outermost nonlinear functions of them such as exp(log_k), are factors in
  /// which every expression is linear. Each fades wherever it pushes a guarded state down.
  void fade_network_rates() {
    for (Exprs* group : guarded_.groups()) *group = linear_form(*group);
    std::map<Expr, std::vector<int>> consumers;
    for (auto& [state, balance] : remainders_) {
      balance = guarded_.balances[state];
      for (const Expr factor : factors_in_[balance]) consumers[factor].push_back(state);
    }

    // A product of factors is blamed on the one that the fewest balances use, such as a yield.
    Exprs order;
    for (const auto& entry : consumers) order.push_back(entry.first);
    std::ranges::stable_sort(order, {}, [&](Expr factor) { return consumers[factor].size(); });
    std::map<Expr, Remainders> pushes;
    for (const Expr factor : order) pushes[factor] = take_out(factor, consumers[factor]);

    // A push holds only its own factor and later ones, so going backward finds those already faded.
    for (auto factor = order.rbegin(); factor != order.rend(); ++factor) {
      for (auto& [state, push] : pushes[*factor]) push = graph_.substitute({push}, meanings_)[0];
      meanings_[*factor] = faded(meanings_[*factor], pushes[*factor]);
    }
    for (Exprs* group : guarded_.groups()) *group = graph_.substitute(*group, meanings_);
  }

  /// A term, parameter or constant, such as maintenance, fades too if it is the rate of one flux. The most
  /// widely shared goes first, and of those the outermost.
  bool fade_a_known_rate() {
    Expr best = kNone;
    int most = 0;
    for (const auto& [state, remainder] : remainders_) {
      for (const Expr part : graph_.parts({remainder})) {
        const bool named = graph_[part].op == Op::named && !graph_.is_named_number(part);
        if (!(named || is_parameter(part)) || !may_fall(push_of(part, remainder), state)) continue;
        const std::vector<int> sharing = balances_with(part);
        if (is_one_flux(part, sharing) && length(sharing) >= most) most = length(sharing), best = part;
      }
    }
    if (best == kNone) return false;

    std::vector<int> states;
    for (const auto& entry : remainders_) states.push_back(entry.first);
    const std::map<Expr, Expr> fading = {{best, take_out_and_fade(best, states)}};
    for (Exprs* group : guarded_.groups())
      if (group != &guarded_.network_inputs) *group = graph_.substitute(*group, fading);
    return true;
  }

  /// A bare number counts as such a rate where several balances have it, as in -(q + 0.2) * X and
  /// (q + 0.2) * X. Equal numbers may also meet by chance, so a state's own decay is no part of the flux.
  bool fade_a_number() {
    for (const auto& [state, remainder] : remainders_) {
      for (const Expr part : graph_.parts({remainder})) {
        if (!graph_.is_named_number(part) || !may_fall(push_of(part, remainder), state)) continue;
        std::vector<int> sharing = balances_with(part);
        std::erase_if(sharing, [&](int other) {
          const Expr push = push_of(part, written_[other]);
          return vanishes(push, other) || graph_.uses({push}, layout_.rates(), INT_MAX);
        });
        if (sharing.size() < 2 || !std::ranges::count(sharing, state) || !is_one_flux(part, sharing))
          continue;

        std::vector<int> states = sharing;
        std::erase_if(states, [&](int other) { return !remainders_.contains(other); });
        const std::map<Expr, Expr> fading = {{part, take_out_and_fade(part, states)}};
        for (const int other : sharing)
          guarded_.balances[other] = graph_.substitute({guarded_.balances[other]}, fading)[0];
        return true;
      }
    }
    return false;
  }

  /// Consumption that is no flux of several balances fades in its own.
  void fade_remainders() {
    for (const auto& [state, rest] : remainders_) {
      if (is_declared(state) ? vanishes(rest, state) : !may_fall(rest, state)) continue;
      Expr& balance = guarded_.balances[state];
      const Expr others = balance == rest ? graph_.constant(0) : graph_.subtract(balance, rest);
      balance = graph_.add(others, faded(rest, {{state, rest}}));
    }
  }

  bool is_parameter(Expr expr) const {
    return graph_[expr].variable >= layout_.parameters && graph_[expr].variable < layout_.one;
  }

  Expr coefficient_of(Expr factor, Expr sum) {
    const Expr symbol = graph_.variable(next_variable_);
    return graph_.derivatives(graph_.substitute({sum}, {{factor, symbol}}), next_variable_)[0];
  }
  Expr push_of(Expr factor, Expr sum) { return graph_.multiply(factor, coefficient_of(factor, sum)); }

  /// Whether a push can be negative when the state is 0. Without a minus sign or a parameter, flows, volumes
  /// and concentrations only give products that are not.
  bool may_fall(Expr push, int state) { return has_a_sign(at_zero(push, state)); }
  bool has_a_sign(Expr expr) const {
    return std::ranges::any_of(graph_.parts({expr}), [&](Expr part) {
      const Node node = graph_[part];
      return node.op == Op::subtract || node.scale < 0 || node.offset < 0 || is_parameter(part);
    });
  }

  std::vector<int> balances_with(Expr factor) {
    std::vector<int> states;
    for (int state = 0; state < length(written_); ++state)
      if (std::ranges::binary_search(graph_.parts({written_[state]}), factor)) states.push_back(state);
    return states;
  }

  /// Whether these balances are linear in the factor, with the same variables beside it.
  bool is_one_flux(Expr factor, const std::vector<int>& states) {
    std::set<std::vector<int>> companions;
    for (const int state : states) {
      std::vector<int> variables = graph_.variables({coefficient_of(factor, written_[state])});
      if (std::ranges::binary_search(variables, next_variable_)) return false;
      std::erase_if(variables, [&](int variable) { return variable >= layout_.parameters; });
      companions.insert(variables);
    }
    return companions.size() == 1;
  }

  Expr take_out_and_fade(Expr factor, const std::vector<int>& states) {
    const Expr symbol = graph_.variable(next_variable_);
    for (const int state : states)
      remainders_[state] = graph_.substitute({remainders_[state]}, {{factor, symbol}})[0];
    Remainders pushes = take_out(symbol, states);
    for (auto& [state, push] : pushes) push = graph_.substitute({push}, {{symbol, factor}})[0];
    return faded(factor, pushes);
  }

  /// Removes a variable from these remainders, and returns its pushes that do not vanish with their state
  /// anyway.
  Remainders take_out(Expr factor, const std::vector<int>& states) {
    Remainders pushes;
    for (const int state : states) {
      Expr& remainder = remainders_[state];
      const Expr coefficient = graph_.derivatives({remainder}, graph_[factor].variable)[0];
      const Expr push = graph_.multiply(factor, coefficient);
      if (!vanishes(graph_.substitute({push}, meanings_)[0], state)) pushes[state] = push;
      remainder = graph_.substitute({remainder}, {{factor, graph_.constant(0)}})[0];
    }
    return pushes;
  }

  Expr faded(Expr rate, const Remainders& pushes) {
    for (const auto& [state, push] : pushes) {
      const StateScale& scale = scales_[state];
      const double lowest = scale.guard == Guard::guessed ? kClearlyNegative * scale.size : -kInfinity;
      rate = graph_.multiply(rate,
                             graph_.make({Op::fade, {level_of(state), push, kNone}, 1 / scale.fade, lowest}));
      held_.insert(state);
    }
    return rate;
  }

  /// The state as fading sees it: full while its balance subtracts it from something negative. No feed has a
  /// negative concentration, so the state is then a temperature, a position or the like.
  Expr level_of(int state) {
    const Expr own = graph_.variable(state);
    Expr level = own;
    if (is_declared(state)) return level;
    Exprs roots = written_inputs_;
    roots.push_back(written_[state]);
    for (const Expr part : graph_.parts(roots)) {
      const auto [a, b, unused] = graph_[part].operands;
      if (graph_[part].op != Op::subtract || (a != own && b != own)) continue;
      const Expr other = graph_.without_names({a == own ? b : a})[0];
      if (graph_.uses({other}, layout_.rates(), INT_MAX) || graph_.uses({other}, state, state + 1)) continue;
      const Expr negative = graph_.apply(Op::less, other, graph_.constant(-10 * scales_[state].fade));
      level = graph_.apply(Op::where, negative, graph_.constant(scales_[state].size), level);
    }
    return level;
  }

  /// Open constants take the study's values, so that the same terms fade as where they are folded.
  /// Consumption that a constant of 0 switches off fades too, since the constant may be set later.
  Expr at_zero(Expr expr, int state) {
    std::map<Expr, Expr> values = open_constants_;
    std::erase_if(values, [&](const auto& each) { return graph_.equals(each.second, 0); });
    values.insert({graph_.variable(state), graph_.constant(0)});
    const Expr open = graph_.without_names(graph_.substitute({expr}, values))[0];
    if (values.size() > open_constants_.size()) return open;
    const Expr folded = graph_.substitute({open}, open_constants_)[0];
    const bool may_consume = has_a_sign(open) || graph_.uses({open}, layout_.rates(), INT_MAX);
    return graph_.equals(folded, 0) && may_consume ? open : folded;
  }
  bool vanishes(Expr expr, int state) { return graph_.equals(at_zero(expr, state), 0); }

  /// The expressions with a placeholder for each factor.
  Exprs linear_form(const Exprs& roots) {
    return graph_.rewrite(roots, [&](Expr original, Node node) {
      if (node.variable >= layout_.rates()) return placeholder(original);
      const auto factors = [&](int operand) -> const std::set<Expr>& {
        return factors_in_[node.operands[operand]];
      };
      if (factors(0).empty() && factors(1).empty() && factors(2).empty()) return original;

      // A divisor, a condition and the second half of a square stay as they are written.
      const Node raw = graph_[original];
      switch (node.op) {
        case Op::named:
        case Op::affine:
        case Op::add:
        case Op::subtract: break;
        case Op::multiply:
          if (std::ranges::any_of(factors(0), [&](Expr factor) { return factors(1).contains(factor); }))
            node.operands[1] = raw.operands[1];
          break;
        case Op::divide:
          node.operands[1] = raw.operands[1];
          if (!factors(0).empty()) break;
          node = {Op::multiply,
                  {node.operands[0], placeholder(graph_.divide(graph_.constant(1), raw.operands[1])), kNone}};
          break;
        case Op::where:
          if (factors(1).empty() && factors(2).empty()) return placeholder(original);
          node.operands[0] = raw.operands[0];
          break;
        default: return placeholder(original);
      }
      const Expr rebuilt = graph_.make(node);
      for (int operand = 0; operand < 3; ++operand)
        if (node.operands[operand] != rebuilt)
          factors_in_[rebuilt].insert(factors(operand).begin(), factors(operand).end());
      return rebuilt;
    });
  }

  Expr placeholder(Expr factor) {
    const auto [entry, added] = placeholders_.try_emplace(factor);
    if (added) {
      entry->second = graph_.variable(next_variable_++);
      meanings_[entry->second] = factor;
      factors_in_[entry->second] = {entry->second};
    }
    return entry->second;
  }

  /// A stage of a step may lie just below zero, where a fractional power of the state would be NaN.
  Exprs with_safe_roots(const Exprs& roots) {
    return graph_.rewrite(roots, [&](Expr, Node node) {
      const int state = node.op == Op::sqrt || node.op == Op::power ? graph_[node.operands[0]].variable : -1;
      if (state >= 0 && state < length(scales_) && scales_[state].guard != Guard::none)
        node.operands[0] = graph_.apply(Op::max, node.operands[0], graph_.constant(0));
      return graph_.make(node);
    });
  }

  Graph& graph_;
  const Layout& layout_;
  const std::map<Expr, Expr>& open_constants_;
  const std::vector<StateScale>& scales_;
  Expressions guarded_;
  const Exprs written_ = guarded_.balances, written_inputs_ = guarded_.network_inputs;
  std::set<int> held_;
  Remainders remainders_;
  int next_variable_;
  std::map<Expr, Expr> placeholders_, meanings_;
  std::map<Expr, std::set<Expr>> factors_in_;
};

}  // namespace

Guarded guard_states(Graph& graph, const Equations& equations, const std::vector<StateScale>& scales) {
  Expressions softened = equations.named;
  for (Exprs* group : {&softened.balances, &softened.terms})
    *group = soften_switches(graph, equations.layout, scales, *group);
  return Guardian(graph, equations, std::move(softened), scales).guard();
}

}  // namespace hybridfit
