#pragma once

#include <boost/align/aligned_allocator.hpp>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/term/scalar.h"

namespace pleat {

// An argument or result of a pipeline: dense, with the last index contiguous. A scalar has no
// dimensions.
class Array {
public:
    Array() = default;
    // Filled with zeros. Raises `std::bad_alloc` if it would be too large.
    Array(Elem elem, std::vector<int64_t> shape);
    explicit Array(Scalar value) : Array(value.elem, {}) { set(0, value); }

    Elem elem() const { return elem_; }
    const std::vector<int64_t>& shape() const { return shape_; }
    size_t size() const { return bytes_.size() / byte_width(elem_); }
    std::span<char> bytes() { return bytes_; }
    std::span<const char> bytes() const { return bytes_; }

    Scalar operator[](size_t position) const;
    void set(size_t position, Scalar value);

    // All NaNs count as one.
    bool operator==(const Array& other) const;

private:
    Elem elem_ = Elem::Bool;
    std::vector<int64_t> shape_;
    // So that a vector at the start of a row need not cross a cache line.
    std::vector<char, boost::alignment::aligned_allocator<char, 64>> bytes_;
};

// By name. The parts of a tuple output `t` are `t.0`, `t.1` and so on.
using Arrays = std::map<std::string, Array>;

// Nested brackets, with a line for each run along the last dimension.
std::string to_string(const Array& array);

}  // namespace pleat
