import sharp from 'sharp';

/** The PNGs in a request, each with its size and the colour of a point as "r,g,b". */
export const picturesIn = ({ raw }) =>
  Promise.all(
    Array.from(raw.matchAll(/(?:base64,|"data":")(iVBOR[\w+/=]+)/g), async ([, encoded]) => {
      const { data, info } = await sharp(Buffer.from(encoded, 'base64'))
        .removeAlpha()
        .raw()
        .toBuffer({ resolveWithObject: true });
      const { width, height } = info;
      return { width, height, at: (x, y) => data.subarray(3 * (y * width + x), 3 * (y * width + x + 1)).join() };
    }),
  );
