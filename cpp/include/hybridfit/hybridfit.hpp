// The whole public interface.
#pragma once

#include "hybridfit/errors.hpp"
#include "hybridfit/limits.hpp"
#include "hybridfit/model.hpp"
#include "hybridfit/simulator.hpp"
#include "hybridfit/standard_plugins.hpp"
#include "hybridfit/training.hpp"
