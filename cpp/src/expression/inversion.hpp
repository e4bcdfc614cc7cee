#pragma once

#include "expression/graph.hpp"

namespace hybridfit {

/// The value of a variable at which `expr` equals `target`, which does not use that variable. kNone unless
/// there is just one, and undoing the operations one by one finds it.
Expr solved_for(Graph& graph, int variable, Expr expr, Expr target);

}  // namespace hybridfit
