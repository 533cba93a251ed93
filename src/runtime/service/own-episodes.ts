import { join } from 'node:path';
import { FolderStore } from '../../platform/store/folder.js';

const keyOf = (id: string) => `${encodeURIComponent(id)}.episode`;

/** The episodes that this home's user has started or resumed. The list outlasts the service. */
export class OwnEpisodes {
  private readonly files: FolderStore;

  constructor(home: string) {
    this.files = new FolderStore(join(home, 'service', 'own'));
  }

  add(id: string): Promise<void> {
    return this.files.put(keyOf(id), '');
  }

  has(id: string): Promise<boolean> {
    return this.files.has(keyOf(id));
  }
}
