// libpng's full interface, since its simple one converts gamma and so changes the values.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <png.h>

#include <cstring>

#include "core/support/diagnostic.h"
#include "tools/array_files.h"

namespace pleat {
namespace {

// Deflate shrinks data at most about a thousandfold.
constexpr size_t largest_expansion = 1100;
// The format's limit. That of libpng is a million unless it is told.
constexpr int64_t longest_side = PNG_UINT_31_MAX;

[[noreturn]] void on_read_error(png_structp /*png*/, png_const_charp message) {
    throw Error(std::string("invalid PNG: ") + message);
}
[[noreturn]] void on_write_error(png_structp /*png*/, png_const_charp message) {
    throw Error(std::string("cannot make a PNG: ") + message);
}
void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

struct Reader {
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_read_error, on_warning);
    png_infop info = png_create_info_struct(png);
    ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
};

struct Writer {
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, on_write_error, on_warning);
    png_infop info = png_create_info_struct(png);
    ~Writer() { png_destroy_write_struct(&png, &info); }
};

std::vector<png_bytep> rows_of(const Array& array) {
    std::vector<png_bytep> rows(array.shape()[0]);
    for (size_t y = 0; y < rows.size(); y++)
        rows[y] = reinterpret_cast<png_bytep>(
            const_cast<char*>(&array.bytes()[y * (array.bytes().size() / rows.size())]));
    return rows;
}

}  // namespace

Array from_png(std::string_view bytes) {
    const size_t file_size = bytes.size();
    const Reader reader;
    png_set_read_fn(reader.png, &bytes, [](png_structp png, png_bytep to, size_t count) {
        auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
        if (rest.size() < count) png_error(png, "the file is cut short");
        std::memcpy(to, rest.data(), count);
        rest.remove_prefix(count);
    });
    png_set_user_limits(reader.png, longest_side, longest_side);
    png_read_info(reader.png, reader.info);
    if (png_get_rowbytes(reader.png, reader.info) >
        file_size * largest_expansion / png_get_image_height(reader.png, reader.info))
        throw Error("invalid PNG: the file is too short for its size");
    const bool has_palette = png_get_color_type(reader.png, reader.info) == PNG_COLOR_TYPE_PALETTE;
    has_palette ? png_set_palette_to_rgb(reader.png)
                : (png_get_bit_depth(reader.png, reader.info) < 8
                       ? png_set_expand_gray_1_2_4_to_8(reader.png)
                       : void());
    png_set_swap(reader.png);
    png_set_interlace_handling(reader.png);
    png_read_update_info(reader.png, reader.info);

    std::vector<int64_t> shape{png_get_image_height(reader.png, reader.info),
                               png_get_image_width(reader.png, reader.info)};
    if (const int channels = png_get_channels(reader.png, reader.info); channels > 1)
        shape.push_back(channels);
    Array array(png_get_bit_depth(reader.png, reader.info) == 16 ? Elem::U16 : Elem::U8, shape);
    png_read_image(reader.png, rows_of(array).data());
    png_read_end(reader.png, nullptr);
    return array;
}

std::string to_png(const Array& array) {
    const std::vector<int64_t>& shape = array.shape();
    const int64_t channels = shape.size() == 2 ? 1 : (shape.size() == 3 ? shape[2] : 0);
    if ((array.elem() != Elem::U8 && array.elem() != Elem::U16) || channels < 1 || channels > 4 ||
        array.size() == 0) {
        throw Error(
            {},
            fmt::format("{}[{}] is not a picture", name_of(array.elem()), fmt::join(shape, ", ")),
            "a PNG holds u8 or u16, as [height, width] or [height, width, 1 to 4 channels]; .npy "
            "holds any array");
    }
    if (shape[0] > longest_side || shape[1] > longest_side)
        throw Error({}, fmt::format("a PNG is at most {} wide and high", longest_side),
                    ".npy holds any array");
    std::string bytes;
    const Writer writer;
    png_set_user_limits(writer.png, longest_side, longest_side);
    png_set_write_fn(
        writer.png, &bytes,
        [](png_structp png, png_bytep from, size_t count) {
            static_cast<std::string*>(png_get_io_ptr(png))->append(from, from + count);
        },
        [](png_structp /*png*/) {});
    constexpr std::array kinds{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                               PNG_COLOR_TYPE_RGB_ALPHA};
    png_set_IHDR(writer.png, writer.info, shape[1], shape[0], bit_width(array.elem()),
                 kinds[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(writer.png, writer.info);
    png_set_swap(writer.png);
    png_write_image(writer.png, rows_of(array).data());
    png_write_end(writer.png, nullptr);
    return bytes;
}

}  // namespace pleat
