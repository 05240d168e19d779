# Builds and tries both images on each architecture.
# A tag such as v1.2.3 publishes them as 1.2.3 and latest, and as 1.2.3-full and latest-full.
name: Image

on:
  push:
    tags: ["v[0-9]*"]
  pull_request:
    paths: [Dockerfile, .dockerignore, constraints.txt, hatch_build.py, pyproject.toml, .github/workflows/image.yml]
  workflow_dispatch:

permissions:
  contents: read
  packages: write

jobs:
  build:
    strategy:
      matrix:
        # Native runners, because hnswlib and the embedder are compiled during the build.
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          label="org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          docker build --tag mnemogram --label "$label" .
          docker build --tag mnemogram-full --label "$label" --target full .
      - name: Import, recall and back up, with no network
        run: |
          for image in mnemogram mnemogram-full; do
          docker run --rm --interactive --network none --cap-drop ALL "$image" sh -e <<'END'
          echo '{"role": "user", "text": "My cat is called Bublik."}' > history.jsonl
          mnemogram import history.jsonl --user ana
          mnemogram recall --user ana "Как зовут моего кота?" | grep Bublik
          mnemogram backup backup.zip
          END
          done
      - if: github.ref_type == 'tag'
        uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - if: github.ref_type == 'tag'
        name: Push
        env:
          ARCH: ${{ matrix.arch }}
        run: |
          for suffix in "" -full; do
            image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}$suffix-$ARCH"
            docker tag "mnemogram$suffix" "$image"
            docker push "$image"
          done

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - name: Give both architectures one name
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}" version="${GITHUB_REF_NAME#v}"
          for suffix in "" -full; do
            tags=(--tag "$image:$version$suffix")
            [[ $version == *-* ]] || tags+=(--tag "$image:latest$suffix")  # 1.2.3-rc1 is not the latest
            docker buildx imagetools create "${tags[@]}" "$image:$version$suffix-amd64" "$image:$version$suffix-arm64"
          done
