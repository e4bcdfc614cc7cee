#include "equations/nonnegative.hpp"

#include <algorithm>
#include <set>

namespace hybridfit {
namespace {

/// What is left of each guarded state's balance, once the factors that already fade are taken out.
using Remainders = std::map<int, Expr>;

/// Guards the expressions, whose terms and constants are still named.
class Guardian {
 public:
  Guardian(Graph& graph, const Layout& layout, Expressions named, const std::vector<StateScale>& scales)
      : graph_(graph),
        layout_(layout),
        scales_(scales),
        guarded_(std::move(named)),
        next_variable_(layout_.rates() + length(guarded_.rates)) {
    for (int state = 0; state < length(scales); ++state)
      if (scales[state].guard != Guard::none) remainders_[state] = guarded_.balances[state];
  }

  Expressions guard() {
    fade_network_rates();
    std::erase_if(remainders_,
                  [&](const auto& entry) { return !is_strict(entry.first) && !uses_network(entry.first); });
    while (fade_a_known_rate()) {
    }
    fade_remainders();
    for (Exprs* group : guarded_.groups()) *group = with_safe_roots(graph_.without_names(*group));
    return guarded_;
  }

 private:
  bool is_strict(int state) const { return scales_[state].guard == Guard::strict; }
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

  /// A term, parameter or constant, such as maintenance, fades too if it is the rate of one flux: every
  /// balance that has it is linear in it, with the same variables beside it. The most widely shared goes
  /// first, and of those the outermost.
  bool fade_a_known_rate() {
    const Expr symbol = graph_.variable(next_variable_);
    Expr best = kNone;
    long most = 0;
    for (const auto& [state, remainder] : remainders_) {
      for (const Expr part : graph_.parts({remainder})) {
        const int variable = graph_[part].variable;
        if (graph_[part].op != Op::named && (variable < layout_.parameters || variable >= layout_.one))
          continue;

        if (!may_consume(remainder, part, symbol, state)) continue;
        const long sharing = balances_sharing_one_flux(part, symbol, is_strict(state));
        if (sharing > 0 && sharing >= most) most = sharing, best = part;
      }
    }
    if (best == kNone) return false;

    std::vector<int> states;
    for (auto& [state, remainder] : remainders_) {
      remainder = graph_.substitute({remainder}, {{best, symbol}})[0];
      states.push_back(state);
    }
    Remainders pushes = take_out(symbol, states);
    for (auto& [state, push] : pushes) push = graph_.substitute({push}, {{symbol, best}})[0];
    const std::map<Expr, Expr> fading = {{best, faded(best, pushes)}};
    for (Exprs* group : guarded_.groups())
      if (group != &guarded_.network_inputs) *group = graph_.substitute(*group, fading);
    return true;
  }

  /// Whether the factor's share of a remainder can be negative when the state is 0. A dilution rate's cannot.
  bool may_consume(Expr remainder, Expr factor, Expr symbol, int state) {
    const Expr coefficient =
        graph_.derivatives(graph_.substitute({remainder}, {{factor, symbol}}), next_variable_)[0];
    const Expr push = at_zero(graph_.multiply(factor, coefficient), state);
    // Without a minus sign, flows, volumes and concentrations only give products that are not negative.
    return std::ranges::any_of(graph_.parts({push}), [&](Expr part) {
      const Node node = graph_[part];
      const bool parameter = node.variable >= layout_.parameters && node.variable < layout_.one;
      return node.op == Op::subtract || node.scale < 0 || node.offset < 0 || (parameter && is_strict(state));
    });
  }

  /// 0 if the factor is not the rate of one flux. Unless `strict`, balances without the network must stay as
  /// written.
  long balances_sharing_one_flux(Expr factor, Expr symbol, bool strict) {
    std::set<std::vector<int>> companions;
    long count = 0;
    const Exprs coefficients =
        graph_.derivatives(graph_.substitute(written_, {{factor, symbol}}), next_variable_);
    for (int state = 0; state < length(coefficients); ++state) {
      if (graph_.equals(coefficients[state], 0)) continue;
      if (!strict && !uses_network(state)) return 0;
      std::vector<int> variables = graph_.variables({coefficients[state]});
      if (std::ranges::binary_search(variables, next_variable_)) return 0;
      std::erase_if(variables, [&](int variable) { return variable >= layout_.parameters; });
      companions.insert(variables);
      ++count;
    }
    return companions.size() == 1 ? count : 0;
  }

  /// Consumption that has no name can only fade in its own balance.
  void fade_remainders() {
    for (const auto& [state, rest] : remainders_) {
      if (!is_strict(state) || vanishes(rest, state)) continue;
      Expr& balance = guarded_.balances[state];
      const Expr others = balance == rest ? graph_.constant(0) : graph_.subtract(balance, rest);
      balance = graph_.add(others, faded(rest, {{state, rest}}));
    }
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
    for (const auto& [state, push] : pushes)
      rate = graph_.multiply(
          rate, graph_.make({Op::fade, {graph_.variable(state), push, kNone}, 1 / scales_[state].fade}));
    return rate;
  }

  Expr at_zero(Expr expr, int state) {
    return graph_.without_names(graph_.substitute({expr}, {{graph_.variable(state), graph_.constant(0)}}))[0];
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
  const std::vector<StateScale>& scales_;
  Expressions guarded_;
  const Exprs written_ = guarded_.balances;
  Remainders remainders_;
  int next_variable_;
  std::map<Expr, Expr> placeholders_, meanings_;
  std::map<Expr, std::set<Expr>> factors_in_;
};

}  // namespace

Expressions guard_states(Graph& graph, const Layout& layout, Expressions named,
                         const std::vector<StateScale>& scales) {
  return Guardian(graph, layout, std::move(named), scales).guard();
}

}  // namespace hybridfit
