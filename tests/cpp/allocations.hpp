#pragma once

/// How often this thread has asked for heap memory.
long allocations();
