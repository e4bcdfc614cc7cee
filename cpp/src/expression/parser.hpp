#pragma once

#include <functional>
#include <string>
#include <vector>

#include "expression/graph.hpp"

namespace hybridfit {

/// Gives the meaning of a name, or with `slope` of der(name). It throws StudyError if there is none.
using Resolver = std::function<Expr(const std::string& name, bool slope)>;

/// Whether numbers are folded into their neighbours, or stay recognisable as Graph::named_number.
enum class Literals { folded, named };

/// `place`, such as "states.X", opens the message of any mistake.
Expr parse(Graph& graph, const std::string& source, const std::string& place, const Resolver& resolve,
           Literals literals = Literals::folded);

/// An expression of `x` alone, as scalers and activations give them.
Expr parse_function(Graph& graph, const std::string& source, const std::string& place, Expr x);

/// The names that an expression uses, outside der().
std::vector<std::string> names_in(const std::string& source, const std::string& place);

}  // namespace hybridfit
