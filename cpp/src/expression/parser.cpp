#include "expression/parser.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "support/messages.hpp"

namespace hybridfit {
namespace {

const std::map<std::string, Op> kFunctions = {
    {"exp", Op::exp},         {"log", Op::log},           {"ln", Op::log},
    {"log10", Op::log},       {"sqrt", Op::sqrt},         {"abs", Op::abs},
    {"sin", Op::sin},         {"cos", Op::cos},           {"tanh", Op::tanh},
    {"sigmoid", Op::sigmoid}, {"softplus", Op::softplus}, {"min", Op::min},
    {"max", Op::max},         {"where", Op::where},       {"expm1", Op::expm1},
    {"log1p", Op::log1p},     {"tan", Op::tan},           {"atan", Op::atan},
    {"sinh", Op::sinh},       {"cosh", Op::cosh},         {"erf", Op::erf},
    {"der", Op::variable}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Bytes beyond ASCII count as letters, so that a rate may be called µ.
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80); }

/// Digits with a point, and an exponent if that is complete.
std::string_view leading_number(std::string_view source) {
  const auto is_one_of = [&](std::size_t at, std::string_view letters) {
    return at < source.size() && letters.find(source[at]) != letters.npos;
  };
  const auto past_digits = [&](std::size_t at) {
    while (at < source.size() && is_digit(source[at])) ++at;
    return at;
  };
  std::size_t end = past_digits(0);
  if (is_one_of(end, ".")) end = past_digits(end + 1);
  const std::size_t exponent = end + 1 + is_one_of(end + 1, "+-");
  if (is_one_of(end, "eE") && past_digits(exponent) > exponent) end = past_digits(exponent);
  return source.substr(0, end);
}

/// Nothing unless a double can hold it. Apple's library has no from_chars for that, and strtod follows the
/// host's locale.
std::optional<double> value_of(std::string_view number) {
  std::istringstream stream{std::string(number)};
  stream.imbue(std::locale::classic());
  double value = 0;
  stream >> value;
  // Libraries differ on whether a subnormal number is a failure, and on whether one that vanishes is.
  if (std::fpclassify(value) == FP_SUBNORMAL) return value;
  const bool vanished = value == 0 && number.find_first_of("123456789") < number.find_first_of("eE");
  return stream.fail() || vanished ? std::nullopt : std::optional(value);
}

/// Recursive descent, with Python's precedence.
class Parser {
 public:
  Parser(Graph& graph, std::string_view source, const Resolver& resolve, Literals literals)
      : graph_(graph), rest_(source), resolve_(resolve), literals_(literals) {}

  Expr whole() {
    const Expr value = sum();
    if (peek() == ',') fail("an operator (decimals are written with a point)");
    if (!rest_.empty()) fail("an operator");
    return value;
  }

 private:
  Expr sum() {
    for (Expr value = product();;) {
      const bool plus = take("+");
      if (!plus && !take("-")) return value;
      value = graph_.apply(plus ? Op::add : Op::subtract, value, product());
    }
  }

  Expr product() {
    for (Expr value = signed_power();;) {
      const bool times = take("*");
      if (!times && !take("/")) return value;
      const Expr other = signed_power();
      if (!times && graph_.is_named_number(other)) {  // so that X / 4 is linear in its number, as 0.25 * X is
        value = graph_.multiply(value, graph_.named_number(1 / graph_[graph_[other].operands[0]].offset));
      } else {
        value = graph_.apply(times ? Op::multiply : Op::divide, value, other);
      }
    }
  }

  Expr signed_power() {
    if (depth_++ > limits::expression_nesting)
      check_limit(depth_ - 1, limits::expression_nesting, "levels of nesting");
    Expr value;
    if (take("-") || take("−")) {
      value = graph_.affine(signed_power(), -1);
    } else if (take("+")) {
      value = signed_power();
    } else {
      value = operand();
      if (take("**") || take("^")) value = graph_.apply(Op::power, value, exponent());
    }
    --depth_;
    return value;
  }

  Expr exponent() {
    const Literals outer = std::exchange(literals_, Literals::folded);
    const Expr value = signed_power();
    literals_ = outer;
    return value;
  }

  Expr operand() {
    if (take("(")) return closed(sum());
    if (is_digit(peek()) || peek() == '.') return number();
    const std::string word = name("a number, a name or '('");
    return take("(") ? closed(call(word)) : resolve_(word, false);
  }

  Expr call(const std::string& function) {
    const auto found = kFunctions.find(function);
    if (found == kFunctions.end()) {
      std::vector<std::string> known;
      for (const auto& entry : kFunctions) known.push_back(entry.first);
      throw StudyError(text("there is no function '", function, "'.", suggestion(function, known)));
    }
    const Op op = found->second;
    if (op == Op::variable) return resolve_(name("the name of an input"), true);
    if (op == Op::where) {
      const Expr condition = comparison(), yes = next_argument(), no = next_argument();
      return graph_.apply(op, condition, yes, no);
    }
    Expr value = sum();
    if (op == Op::min || op == Op::max) {
      do value = graph_.apply(op, value, next_argument());
      while (peek() == ',');
      return value;
    }
    return graph_.affine(graph_.apply(op, value), function == "log10" ? std::numbers::log10e : 1);
  }

  Expr comparison() {
    const Expr left = sum();
    if (take("<=")) return graph_.apply(Op::less_equal, left, sum());
    if (take(">=")) return graph_.apply(Op::less_equal, sum(), left);
    if (take("<")) return graph_.apply(Op::less, left, sum());
    if (take(">")) return graph_.apply(Op::less, sum(), left);
    if (take("==")) return graph_.apply(Op::equal, left, sum());
    if (take("!=")) return graph_.affine(graph_.apply(Op::equal, left, sum()), -1, 1);
    fail("a comparison, as in where(a < b, x, y),");
  }

  Expr next_argument() {
    if (!take(",")) fail("',' and another argument");
    return sum();
  }

  Expr closed(Expr value) {
    if (!take(")")) fail("')'");
    return value;
  }

  Expr number() {
    const std::string_view written = leading_number(rest_);
    const std::optional<double> value = value_of(written);
    if (!value) fail("a finite number");
    rest_.remove_prefix(written.size());
    return literals_ == Literals::named && *value != 0 ? graph_.named_number(*value)
                                                       : graph_.constant(*value);
  }

  std::string name(const char* expected) {
    if (!is_letter(peek())) fail(expected);
    const auto end = std::ranges::find_if_not(rest_, [](char c) { return is_letter(c) || is_digit(c); });
    const std::string word(rest_.begin(), end);
    rest_.remove_prefix(word.size());
    return word;
  }

  char peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool take(std::string_view token) {
    peek();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void fail(const char* expected) const {
    if (rest_.empty()) throw StudyError(text("expected ", expected, " at the end."));
    throw StudyError(text("expected ", expected, " at '", rest_.substr(0, 30), "'."));
  }

  Graph& graph_;
  std::string_view rest_;
  const Resolver& resolve_;
  Literals literals_;
  int depth_ = 0;
};

}  // namespace

Expr parse(Graph& graph, const std::string& source, const std::string& place, const Resolver& resolve,
           Literals literals) {
  try {
    check_limit(static_cast<double>(source.size()), limits::expression_length, "characters in an expression");
    return Parser(graph, source, resolve, literals).whole();
  } catch (const StudyError& error) {
    throw StudyError(text(place, " = \"", source.substr(0, 200), "\": ", error.what()));
  } catch (const LimitError& error) {
    throw LimitError(text(place, ": ", error.what()));
  }
}

Expr parse_function(Graph& graph, const std::string& source, const std::string& place, Expr x) {
  return parse(graph, source, place, [&](const std::string& name, bool slope) {
    if (name != "x" || slope) throw StudyError(text("it may use only x, not '", name, "'."));
    return x;
  });
}

std::vector<std::string> names_in(const std::string& source, const std::string& place) {
  Graph graph;
  std::vector<std::string> names;
  parse(graph, source, place, [&](const std::string& name, bool slope) {
    if (!slope && std::ranges::find(names, name) == names.end()) names.push_back(name);
    return graph.variable(0);
  });
  return names;
}

}  // namespace hybridfit
