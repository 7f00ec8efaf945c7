// Real C for the LLVM plugin: writes a picture in four formats, reads each back, and prints hashes.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_ONLY_BMP
#define STBI_ONLY_TGA
#define STBI_NO_STDIO
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stdio.h>

enum { width = 61, height = 47, channels = 3 };

static unsigned char file[1 << 16];
static int length;

static void append(void* unused, void* bytes, int count) {
    memcpy(file + length, bytes, count);
    length += count;
}

static unsigned hash(const unsigned char* bytes, int count) {
    unsigned sum = 0;
    for (int i = 0; i < count; i++) sum = sum * 31 + bytes[i];
    return sum;
}

static void read_back(void) {
    int w, h, n;
    unsigned char* pixels = stbi_load_from_memory(file, length, &w, &h, &n, 4);
    printf("%d %08x %08x\n", length, hash(file, length), hash(pixels, w * h * 4));
    stbi_image_free(pixels);
    length = 0;
}

int main(void) {
    static unsigned char picture[width * height * channels];
    for (unsigned i = 0; i < sizeof picture; i++) picture[i] = i / 7 + (i * i >> 9) % 23;
    stbi_write_png_to_func(append, NULL, width, height, channels, picture, 0);
    read_back();
    stbi_write_jpg_to_func(append, NULL, width, height, channels, picture, 80);
    read_back();
    stbi_write_bmp_to_func(append, NULL, width, height, channels, picture);
    read_back();
    stbi_write_tga_to_func(append, NULL, width, height, channels, picture);
    read_back();
}
