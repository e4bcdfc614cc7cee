#include "allocations.hpp"

#include <cstdlib>
#include <new>

namespace {

thread_local long count = 0;

void* counted(void* memory) {
  ++count;
  if (!memory) throw std::bad_alloc();
  return memory;
}

#ifdef _WIN32
void* allocate_aligned(std::size_t unit, std::size_t size) { return _aligned_malloc(size, unit); }
void free_aligned(void* memory) { _aligned_free(memory); }
#else
void* allocate_aligned(std::size_t unit, std::size_t size) { return std::aligned_alloc(unit, size); }
void free_aligned(void* memory) { std::free(memory); }
#endif

}  // namespace

long allocations() { return count; }

void* operator new(std::size_t size) { return counted(std::malloc(size + (size == 0))); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return ++count, std::malloc(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  const auto unit = static_cast<std::size_t>(alignment);
  return counted(allocate_aligned(unit, (size + unit - 1) / unit * unit));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { free_aligned(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { free_aligned(memory); }

#ifdef WRAP_MALLOC  // which Eigen calls directly
extern "C" void* __real_malloc(std::size_t size);
extern "C" void* __wrap_malloc(std::size_t size) { return ++count, __real_malloc(size); }
#endif
