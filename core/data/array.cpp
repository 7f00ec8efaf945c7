#include "core/data/array.h"

#include <cstring>
#include <new>

#include "runtime/huge_pages.h"

namespace pleat {
namespace {

constexpr Wide largest_array_bytes = Wide{1} << 40;

void write(const Array& array, size_t dimension, size_t& position, std::string& out) {
    if (dimension == array.shape().size()) {
        out += to_string(array[position++]);
        return;
    }
    const bool is_last = dimension + 1 == array.shape().size();
    out += '[';
    for (int64_t i = 0; i < array.shape()[dimension]; i++) {
        if (i > 0) out += is_last ? ", " : ",\n" + std::string(dimension + 1, ' ');
        write(array, dimension + 1, position, out);
    }
    out += ']';
}

}  // namespace

Array::Array(Elem elem, std::vector<int64_t> shape) : elem_(elem), shape_(std::move(shape)) {
    Wide bytes = byte_width(elem);
    for (const int64_t extent : shape_) bytes = std::min(bytes * extent, largest_array_bytes);
    if (bytes == largest_array_bytes) throw std::bad_alloc();
    bytes_.reserve(static_cast<size_t>(bytes));
    runtime::ask_for_huge_pages(bytes_.data(), bytes_.capacity());
    bytes_.resize(static_cast<size_t>(bytes));
}

Scalar Array::operator[](size_t position) const {
    static_assert(std::endian::native == std::endian::little);
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes_[position * byte_width(elem_)], byte_width(elem_));
    if (elem_ == Elem::F32)
        return Scalar::rounded(elem_, std::bit_cast<float>(static_cast<uint32_t>(bits)));
    return elem_ == Elem::F64 ? Scalar::rounded(elem_, std::bit_cast<double>(bits))
                              : Scalar::wrapped(elem_, bits);
}

void Array::set(size_t position, Scalar value) {
    const int64_t bits =
        elem_ == Elem::F32 ? std::bit_cast<uint32_t>(static_cast<float>(value.real())) : value.bits;
    std::memcpy(&bytes_[position * byte_width(elem_)], &bits, byte_width(elem_));
}

bool Array::operator==(const Array& other) const {
    if (elem_ != other.elem_ || shape_ != other.shape_) return false;
    for (size_t i = 0; i < size(); i++) {
        if ((*this)[i] != other[i]) return false;
    }
    return true;
}

std::string to_string(const Array& array) {
    if (array.size() == 0) return "[]";
    std::string out;
    size_t position = 0;
    write(array, 0, position, out);
    return out;
}

}  // namespace pleat
